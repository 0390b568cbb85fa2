// One line that says what a long build is doing.

/** A log cannot rewrite its last line, so it gets a new one this often. */
const LOG_SECONDS = 30;

/** @type {Map<string, string>} */
const jobs = new Map();
const start = performance.now();
/** @type {NodeJS.Timeout | undefined} */
let timer;

/** @param {string} line */
function draw(line) {
  const { isTTY, columns } = process.stdout;
  process.stdout.write(isTTY ? `\r\x1b[K${line.slice(0, columns - 1)}\r` : `${line}\n`);
}

function tick() {
  const seconds = Math.round((performance.now() - start) / 1000);
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  draw(`${clock} ${[...jobs].map(([job, detail]) => job + detail).join(" | ")}`);
}

/**
 * Shows `job` for as long as `work` takes. `work` may add a detail to it.
 * @template T
 * @param {string} job
 * @param {(tell: (detail: string) => void) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function showing(job, work) {
  jobs.set(job, "");
  timer ??= setInterval(tick, process.stdout.isTTY ? 1000 : 1000 * LOG_SECONDS);
  tick();
  try {
    return await work((detail) => jobs.set(job, `: ${detail}`));
  } finally {
    jobs.delete(job);
    if (process.stdout.isTTY) draw("");
    if (jobs.size === 0) timer = void clearInterval(timer);
  }
}
