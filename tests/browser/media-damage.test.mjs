// Damaged files, at seeded places. ffmpeg is the reference for what can be recovered.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launch } from "../support/index.mjs";
import { decodeMedia } from "../support/media.mjs";
import { uniform } from "../support/random.mjs";
import { BLOCK_SECONDS, originalTimes, SWEEP, SWEEP_SECONDS } from "../support/sweep.mjs";

/** More find rarer faults: `SOTTO_ROUNDS=50`. */
const ROUNDS = Number(process.env.SOTTO_ROUNDS ?? 1);
const MOST_DRIFT_SECONDS = 0.2;
const FRAGMENTS = "-movflags empty_moov+default_base_moof -frag_duration 1000000";

/** The extension, ffmpeg's options, and whether such a file declares its length. */
const FORMATS = {
  WAV: ["wav", "", true],
  "float WAV": ["wav", "-c:a pcm_f32le", true],
  "IMA ADPCM WAV": ["wav", "-c:a adpcm_ima_wav", true],
  AIFF: ["aiff", "", true],
  MP3: ["mp3", "-q:a 4", true],
  "MP3 with no header": ["mp3", "-b:a 48k -write_xing 0", false],
  ADTS: ["aac", "-b:a 32k", false],
  FLAC: ["flac", "-sample_fmt s16", true],
  "Ogg Opus": ["opus", "", undefined],
  "Ogg Vorbis": ["ogg", "", undefined],
  "Ogg FLAC": ["oga", "-c:a flac -sample_fmt s16", undefined],
  WebM: ["webm", "", true],
  "live WebM": ["webm", "-live 1", false],
  "Matroska video": ["mkv", "-f lavfi -i testsrc=s=32x32:r=5:d=20 -c:v mpeg4 -c:a aac", true],
  M4A: ["m4a", "-movflags faststart", true],
  ALAC: ["m4a", "-c:a alac -sample_fmt s16p -movflags faststart", true],
  "fragmented MP4": ["mp4", FRAGMENTS, false],
};

let app;
let folder;

before(async () => {
  app = await launch();
  folder = await mkdtemp(join(tmpdir(), "sotto-damage-"));
});

after(async () => {
  await app?.close();
  await rm(folder, { recursive: true });
  assert.deepEqual(app.errors, []);
});

function ffmpeg(...args) {
  return spawnSync("ffmpeg", ["-v", "quiet", "-y", ...args], { maxBuffer: 1 << 28 }).stdout;
}

function encode(extension, args) {
  const path = join(folder, `clean.${extension}`);
  const exact = ["-fflags", "+bitexact"];
  ffmpeg("-f", "lavfi", "-i", SWEEP, ...args.split(" ").filter(Boolean), ...exact, path);
  return readFile(path);
}

async function recoveredByFfmpeg(bytes, extension) {
  const path = join(folder, `damaged.${extension}`);
  await writeFile(path, bytes);
  const raw = ffmpeg("-i", path, "-ac", "1", "-ar", "22050", "-f", "f32le", "-");
  return secondsIn(originalTimes(new Float32Array(new Uint8Array(raw).buffer), 22_050));
}

const secondsIn = (times) => times.filter((time) => time !== null).length * BLOCK_SECONDS;

/** Ways to damage a file past its header. Each gives new bytes. */
function injuries(clean, random) {
  const share = (low, high) => low + ((random() + 1) / 2) * (high - low);
  const place = () => Math.floor(clean.length * share(0.25, 0.9));
  const length = (most) => Math.ceil(clean.length * share(0, most));
  const overwrite = (count, most, byte) => {
    const bytes = Buffer.from(clean);
    for (let hole = 0; hole < count; hole++) {
      const [start, size] = [place(), length(most)];
      for (let at = start; at < start + size; at++) bytes[at] = byte();
    }
    return bytes;
  };
  const noise = () => Math.floor(share(0, 256));
  return {
    "a cut": clean.subarray(0, place()),
    "a cut near the end": clean.subarray(0, -length(0.03)),
    "a hole of zeros": overwrite(1, 0.05, () => 0),
    "three bursts of noise": overwrite(3, 0.01, noise),
    "a tail of zeros": Buffer.from(clean).fill(0, place()),
    "a few bad bytes": overwrite(4, 0.000_01, noise),
  };
}

/** A garbled frame can have another pitch, so a drift is what three blocks in a row have. */
function largestDrift(times) {
  const drifts = times.map((time, at) => Math.abs((time ?? NaN) - (at + 0.5) * BLOCK_SECONDS));
  const lasting = drifts.slice(2).map((_, at) => Math.min(...drifts.slice(at, at + 3)));
  return Math.max(...lasting.filter(Number.isFinite));
}

/** The longest stretch of the original that is neither in its place nor in a loss. */
function longestUnreported({ times, losses }, wholeSeconds) {
  let [longest, run] = [0, 0];
  for (let index = 0; index < wholeSeconds / BLOCK_SECONDS; index++) {
    const time = (index + 0.5) * BLOCK_SECONDS;
    const isReported = losses.some(({ start, end }) => time > start - 0.1 && time < end + 0.1);
    run = isReported || (times[index] ?? null) !== null ? 0 : run + BLOCK_SECONDS;
    longest = Math.max(longest, run);
  }
  return longest;
}

describe("a damaged file gives what ffmpeg recovers, at true times, and reports the rest", () => {
  for (const [name, [extension, args, declaresLength]] of Object.entries(FORMATS)) {
    test(name, async () => {
      const [clean, random] = [await encode(extension, args), uniform(0x0da3a6ed + name.length)];
      for (let round = 0; round < ROUNDS; round++) {
        for (const [index, [injury, bytes]] of Object.entries(injuries(clean, random)).entries()) {
          const way = [{}, { webCodecs: "missing" }, { isOffline: true }][(round + index) % 3];
          const needsWasm = /ADPCM|ALAC/.test(name) && way.isOffline;
          const result = await decodeMedia(app, bytes, { isSweep: true, ...(!needsWasm && way) });
          const { times, losses, error } = result;
          const about = `${injury}, round ${round}, ${JSON.stringify({ way, losses, error, cut: clean.length - bytes.length })}`;

          const [ours, theirs] = [secondsIn(times), await recoveredByFfmpeg(bytes, extension)];
          assert.ok(ours >= 0.95 * theirs, `${ours} of ${theirs} s after ${about}`);
          const drift = largestDrift(times);
          assert.ok(drift <= MOST_DRIFT_SECONDS, `${drift} s adrift after ${about}`);

          // Nothing tells bad samples from sound in PCM, nor how much was cut from a stream.
          const isCut = bytes.length < clean.length;
          const isShort = isCut && result.seconds < SWEEP_SECONDS;
          if (isShort) assert.ok(losses.at(-1)?.end >= result.seconds, `no loss after ${about}`);
          const known = isCut && !declaresLength ? result.seconds : SWEEP_SECONDS;
          const unreported = longestUnreported(result, known);
          const isPcm = ["wav", "aiff"].includes(extension) && !isCut;
          if (!isPcm) assert.ok(unreported < 0.5, `${unreported} s unreported after ${about}`);

          const lost = losses.reduce((sum, { start, end }) => sum + end - start, 0);
          if (error) assert.ok(error.code === "damaged-audio" && lost > 2, about);
          if (declaresLength === false) assert.equal(error, undefined, about);
          if (declaresLength && lost > 2.5) assert.equal(error?.code, "damaged-audio", about);
        }
      }
    });
  }
});

test("damage to a header gives audio or a coded error, and never hangs", async () => {
  const random = uniform(0x4ead);
  for (const [name, [extension, args]] of Object.entries(FORMATS)) {
    const clean = await encode(extension, `${args} -t 3`);
    for (let round = 0; round < 3 * ROUNDS; round++) {
      const bytes = Buffer.from(clean);
      for (let count = 0; count < 4; count++) {
        bytes[Math.floor(random() ** 2 * 1000)] = Math.floor(128 * (random() + 1));
      }
      const { error, seconds } = await decodeMedia(app, bytes, { maxPieces: 100 });
      assert.ok(error ? /^(damaged|unsupported|empty)-audio$/.test(error.code) : seconds > 0, name);
    }
  }
});
