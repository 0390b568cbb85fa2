/** Times the real kernels on a device, for about half a second. */

import type { Device, Trial } from "../../../wasm/cpu/cpu.js";
import * as platform from "../../platform/index.js";
import type { CpuProfile, GpuProfile, Tile } from "./rule.js";

/** Rows, inputs, outputs, and the copies of the weights that are used in turn. */
type Shape = [number, number, number, number];

const LAUNCH: Shape = [1, 64, 64, 1];
/** The weights that are streamed, 57 MB, are more than a laptop's caches hold. */
const USUAL = { tile: [256, 1024, 2048, 1], stream: [1, 2048, 8192, 3] } satisfies Record<
  string,
  Shape
>;
/** For a GPU that does the first of these at under `SLOW_GOPS`. */
const SLIGHT = { tile: [64, 256, 128, 1], stream: [1, 1024, 256, 1] } satisfies typeof USUAL;
const SLOW_GOPS = 4;
const Q8_BYTES = 36 / 32;

/** Where a read takes longer, as in Firefox, every figure takes most of a second. */
const SLOW_READ_MS = 30;
const ROUND_MS = 12;
const MOST_TIMES = 4000;
/** The quickest round counts. The CPU's first ones run before the engine has optimized the code. */
const ROUNDS = { cpu: 10, gpu: 3 };

export async function probeCpu(device: Device, signal: AbortSignal): Promise<CpuProfile> {
  const ms = (shape: Shape): Promise<number> => msEach(device, shape, 0, ROUNDS.cpu, signal);
  return {
    gops: gops(USUAL.tile, await ms(USUAL.tile)),
    gigabytesPerSecond: bandwidth(USUAL.stream, await ms(USUAL.stream)),
  };
}

export async function probeGpu(device: Device, signal: AbortSignal): Promise<GpuProfile> {
  await device.precompile("q8");
  using idle = device.trial(...LAUNCH);
  // Only a read that directly follows another waits the whole of Firefox's polling interval.
  await idle.run(0);
  const readMs = Math.min(await time(idle, 0), await time(idle, 0), await time(idle, 0));
  const isBrief = readMs > SLOW_READ_MS;
  const ms = (shape: Shape): Promise<number> =>
    msEach(device, shape, readMs, isBrief ? 1 : ROUNDS.gpu, signal);

  const tiles: Tile[] = isBrief ? ["tall"] : ["tall", "short"];
  if (!isBrief && device.hasPackedTile()) {
    tiles.push("packed");
    device.setTile("packed", true);
    await device.precompile("q8");
  }
  device.setTile("short", true);
  const { tile, stream } = gops(SLIGHT.tile, await ms(SLIGHT.tile)) < SLOW_GOPS ? SLIGHT : USUAL;
  const rates: GpuProfile["gops"] = {};
  for (const name of tiles) {
    device.setTile(name, true);
    rates[name] = gops(tile, await ms(tile));
  }
  return {
    readMs,
    launchMicroseconds: 1000 * (await ms(LAUNCH)),
    gigabytesPerSecond: bandwidth(stream, await ms(stream)),
    gops: rates,
  };
}

const gops = ([rows, inputs, outputs]: Shape, ms: number): number =>
  (2 * rows * inputs * outputs) / ms / 1e6;

const bandwidth = ([, inputs, outputs]: Shape, ms: number): number =>
  (Q8_BYTES * inputs * outputs) / ms / 1e6;

async function time(trial: Trial, times: number): Promise<number> {
  const start = performance.now();
  await trial.run(times);
  return performance.now() - start;
}

/** A round repeats the matmul until it is long beside the read that ends it. */
async function msEach(
  device: Device,
  shape: Shape,
  readMs: number,
  rounds: number,
  signal: AbortSignal,
): Promise<number> {
  signal.throwIfAborted();
  using trial = device.trial(...shape);
  const enough = Math.max(ROUND_MS, 2 * readMs);
  let [times, least] = [shape[3], Infinity];
  for (let round = 0; round < rounds; ) {
    // The download shares this thread.
    await platform.nextTask();
    signal.throwIfAborted();
    const ms = Math.max((await time(trial, times)) - readMs, 0.1);
    if (ms < enough && times < MOST_TIMES) {
      times = Math.min(Math.ceil(times * Math.min((1.5 * enough) / ms, 16)), MOST_TIMES);
    } else {
      // Work that is lost in the read's delay may have taken all of that.
      least = Math.min(least, (ms < readMs ? ms + readMs : ms) / times);
      round++;
    }
  }
  return least;
}
