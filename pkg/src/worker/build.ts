/** Makes a model of open files. */

import type { Model } from "../../wasm/cpu/cpu.js";
import type { OpenModel } from "../loading/open.js";
import type { Report } from "../loading/progress.js";
import type { DeviceModule } from "../protocol.js";
import type { DeviceBindings } from "./modules.js";

/** What a load on the CPU precomputes is kept beside a stored model. A GPU is as quick to redo it. */
export async function buildModel(
  { open, estimate: { precomputes }, stored }: OpenModel,
  module: DeviceModule,
  bindings: DeviceBindings,
  report: Report,
): Promise<Model> {
  if (!precomputes) await stored?.dropPrecomputed();
  if (!precomputes || !stored || module === "webgpu") {
    return bindings.Model.load(open(bindings), undefined, report);
  }
  const saved = await stored.openPrecomputed(module, precomputes);
  const model = await bindings.Model.load(open(bindings), saved, report).finally(() =>
    saved?.close(),
  );
  if (!model.isRestored) await stored.savePrecomputed(module, precomputes, (to) => model.save(to));
  return model;
}
