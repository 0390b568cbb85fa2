/** Makes a model of open files. */

import type { Device, Model } from "../../wasm/cpu/cpu.js";
import type { OpenModel } from "../loading/open.js";
import type { Report } from "../loading/progress.js";
import type { DeviceModule } from "../protocol.js";
import type { DeviceBindings } from "./modules.js";

/** What a load precomputes is kept beside a stored model. */
export async function buildModel(
  { open, estimate: { precomputes }, stored }: OpenModel,
  module: DeviceModule,
  bindings: DeviceBindings,
  device: Device,
  report: Report,
): Promise<Model> {
  if (!precomputes) await stored?.dropPrecomputed();
  if (!precomputes || !stored)
    return bindings.Model.load(open(bindings), device, undefined, report);
  const saved = await stored.openPrecomputed(module, precomputes);
  const model = await bindings.Model.load(open(bindings), device, saved, report).finally(() =>
    saved?.close(),
  );
  if (!model.isRestored) await stored.savePrecomputed(module, precomputes, (to) => model.save(to));
  return model;
}
