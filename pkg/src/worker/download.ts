/** The worker's side of `models.download`. */

import { SottoError } from "../errors.js";
import { CLEARED, FORBIDDEN, type OpenModel, openModel } from "../loading/open.js";
import type { Progress } from "../loading/progress.js";
import { DiskFile } from "../loading/store/disk-file.js";
import * as platform from "../platform/index.js";
import type { LoadRequest } from "../protocol.js";
import { buildModel } from "./build.js";
import { type DeviceBindings, instantiate } from "./modules.js";
import { cpuModule } from "./simd.js";

export async function download(request: LoadRequest, progress: Progress): Promise<void> {
  await platform.openStorage(true).catch(() => Promise.reject(notStored(FORBIDDEN)));
  const reader = (await instantiate(request.assets, cpuModule())).bindings;
  const model = await openModel({ ...request, reader, progress });
  if (!model.stored) throw notStored(model.obstacle);
  try {
    await prepare(model, request, reader);
  } catch (error) {
    await model.close(error);
    throw DiskFile.wereRevoked ? notStored(CLEARED) : error;
  }
  await model.close();
  progress.loading("prepare", 1, 1);
}

/** Checks a model. A small one that precomputes is loaded, so that its first real load is quick too. */
async function prepare(
  model: OpenModel,
  request: LoadRequest,
  reader: DeviceBindings,
): Promise<void> {
  const [{ precomputes, isSmall, bytes }, module] = [model.estimate, cpuModule()];
  const saved = precomputes && (await model.stored?.openPrecomputed(module, precomputes));
  if (saved) return saved.close();
  if (!precomputes || !isSmall || request.device === "webgpu") return model.open(reader).check();
  const { bindings } = await instantiate(request.assets, module, bytes);
  await buildModel(model, module, bindings, await bindings.Device.open(true), () => {});
}

function notStored(obstacle: string | undefined): SottoError {
  const message = `The model cannot be stored, because ${obstacle}. It can still be loaded.`;
  return new SottoError("storage-unavailable", message);
}
