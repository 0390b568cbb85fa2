/** Loads a model on the best device, and holds what its calls share. */

import type { SpeechModel } from "../../wasm/cpu/cpu.js";
import { SottoError } from "../errors.js";
import type { LoadProgress, ModelInfo, Stats } from "../model.js";
import type { LoadRequest, ModuleName } from "../protocol.js";
import { type Checkpoint, readCheckpoint, readText } from "./checkpoint.js";
import { toFailure } from "./failures.js";
import { Folder } from "./folder.js";
import { importAsset, instantiate, webgpuObstacle } from "./modules.js";
import { Scheduler } from "./scheduler.js";
import { cpuModule } from "./simd.js";
import { Tally } from "./tally.js";

const PROGRESS_INTERVAL_MS = 50;

type Media = typeof import("../media/index.js");

export interface Engine {
  model: SpeechModel;
  info: ModelInfo;
  /** It comes with the model, so that the first file needs no network. */
  media: Media;
  scheduler: Scheduler;
  tally: Tally;
  stats(): Stats;
}

export async function load(
  { assets, location, device, dtype, threads }: LoadRequest,
  onProgress: (progress: LoadProgress) => void,
): Promise<Engine> {
  const report = throttled(onProgress);
  const [folder, cpu, notes] = [new Folder(location), cpuModule(), [] as string[]];
  const obstacle = device === "cpu" ? undefined : await webgpuObstacle(device === "webgpu");
  if (obstacle && device === "webgpu") {
    const message = `WebGPU cannot be used: ${obstacle}. \`device: "auto"\` falls back to the CPU.`;
    throw new SottoError("webgpu-unavailable", message);
  }
  if (obstacle) notes.push(`The CPU is used because ${obstacle}.`);
  if (threads > 1) notes.push("One thread is used: this release has no more.");

  const [config, media] = await Promise.all([
    folder.require("config.json").then(async (entry) => readText(await entry.read())),
    importAsset<Media>(assets.media),
  ]);
  let checkpoint: Checkpoint | undefined;

  async function loadOn(name: ModuleName): Promise<Engine> {
    const { SpeechModel, memory } = await instantiate(assets, name);
    SpeechModel.checkConfig(config);
    checkpoint ??= await readCheckpoint(folder, (loaded, total) =>
      report("download", loaded, total),
    );
    const { generationConfig, tokenizer, shards } = checkpoint;
    const files = [config, generationConfig, tokenizer, shards] as const;
    const host = { turn: () => undefined, cancelled: false };
    const model = await SpeechModel.load(...files, dtype === "q8", report, host);
    checkpoint = undefined;
    if (name === "cpu") notes.push("This browser has no relaxed SIMD, which is faster.");
    if (!model.hasStoredPadding()) {
      notes.push("With a model this large, a short clip takes as long to encode as 30 seconds.");
    }
    const tally = new Tally();
    return {
      model,
      info: {
        device: name === "webgpu" ? "webgpu" : "cpu",
        dtype,
        threads: 1,
        simd: name === "cpu-relaxed" ? "relaxed" : "simd128",
        notes,
      },
      media,
      scheduler: new Scheduler(),
      tally,
      stats: () => ({
        ...tally.summarise(model.takePassCounts()),
        memoryBytes: memory.buffer.byteLength + model.bufferBytes(),
      }),
    };
  }

  if (device === "cpu" || obstacle) return loadOn(cpu);
  return loadOn("webgpu").catch((error: unknown) => {
    const { code, message } = toFailure(error);
    if (device === "webgpu" || !["webgpu-unavailable", "device-failed"].includes(code)) throw error;
    notes.push(`The CPU is used because WebGPU failed. ${message}`);
    return loadOn(cpu);
  });
}

/** Passes on the start and the end of each phase, and a few reports a second between them. */
function throttled(
  onProgress: (progress: LoadProgress) => void,
): (phase: LoadProgress["phase"], loaded: number, total: number) => void {
  let last = { phase: "", time: 0, isComplete: false };
  return (phase, loaded, total) => {
    const now = { phase, time: performance.now(), isComplete: loaded === total };
    const isNews = phase !== last.phase || (now.isComplete && !last.isComplete);
    if (!isNews && now.time - last.time < PROGRESS_INTERVAL_MS) return;
    last = now;
    onProgress({ phase, loaded, total });
  };
}
