// The longest that the app blocks the page, with a two-hour transcript and its audio.

import { convert } from "../scripts/lib/audio.mjs";
import {
  APP,
  APP_DIR,
  driver,
  HOME,
  itemRecords,
  putAudio,
  putRecords,
} from "../tests/support/app.mjs";
import { launch, SAMPLE } from "../tests/support/index.mjs";

const SECONDS = 2 * 3600;
const LINE_SECONDS = 4.5;
const LINE_WORDS = SAMPLE.words.slice(0, 14);
const STEPS = 40;
const TASK = "ThreadControllerImpl::RunTask";

/** @returns {object} For `putRecords`. */
function transcript() {
  const lines = Array(SECONDS / LINE_SECONDS).fill(LINE_WORDS.join(" "));
  const waveform = Array.from({ length: 400 }, (_, at) => Math.abs(Math.sin(at)));
  return itemRecords({ id: "long", title: "Two hours", waveform }, lines, LINE_SECONDS);
}

/**
 * The tasks of the page's thread while `work` runs, from the browser's own trace.
 * @type {(page: import("playwright-core").Page, work: () => Promise<unknown>) => Promise<object>}
 */
async function traced(page, work) {
  const browser = page.context().browser();
  await browser.startTracing(page, { categories: ["toplevel", "__metadata"] });
  await work();
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const threads = traceEvents
    .filter(({ args }) => args?.name === "CrRendererMain")
    .map(({ tid }) => tid);
  const tasks = traceEvents.filter(({ name, tid }) => name === TASK && threads.includes(tid));
  const longest = tasks.reduce((most, { dur = 0 }) => Math.max(most, dur), 0) / 1000;
  return { tasks: tasks.length, "the longest, ms": longest };
}

export async function app() {
  const audio = await convert(SAMPLE.audio, "wav", [
    "-af",
    "aloop=-1:2e6",
    "-t",
    `${SECONDS}`,
    "-ar",
    "8000",
  ]);
  const { page, close } = await launch({
    mounts: { [APP]: APP_DIR, "/long.wav": audio },
    path: HOME,
  });
  try {
    const { go, press } = await driver(page);
    await page.evaluate(putRecords, transcript());
    await page.evaluate(putAudio, ["/long.wav", "long"]);
    await page.reload();
    await go("Library");
    // Playwright's own searches of so large a page would be the longest tasks, so the mouse goes by place.
    const repeat = async (/** @type {(step: number) => Promise<void>} */ act) => {
      for (let step = 0; step < STEPS; step++) await act(step).then(() => page.waitForTimeout(100));
    };
    const lit = () => page.evaluate(() => document.querySelector(".lit")?.dataset.start);
    const table = {};
    table.Opening = await traced(page, async () => {
      await page.evaluate(() => location.assign("#/library/long"));
      const isWhole = (/** @type {number} */ count) =>
        document.querySelectorAll(".line").length === count;
      await page.waitForFunction(isWhole, SECONDS / LINE_SECONDS, { polling: 200 });
    });
    await press("Play");
    await page.mouse.move(700, 500);
    table.Scrolling = await traced(page, () => repeat(() => page.mouse.wheel(0, 2000)));
    const box = await page.locator(".waveform").boundingBox();
    const reached = new Set();
    table["Seeking by the waveform"] = await traced(page, () =>
      repeat(async (step) => {
        await page.mouse.click(
          box.x + box.width * (0.1 + 0.8 * ((step * 0.618) % 1)),
          box.y + box.height / 2,
        );
        reached.add(await lit());
      }),
    );
    table["Seeking by a word"] = await traced(page, () =>
      repeat((step) => page.mouse.click(520 + 10 * step, 250 + 9 * step)),
    );
    if (reached.size < STEPS) throw new Error(`Only ${reached.size} seeks lit another word.`);
    return { tables: { "A two-hour transcript, while it plays": table } };
  } finally {
    await close();
  }
}
