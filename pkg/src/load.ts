/** Starts a worker and loads a model in it. */

import { assets } from "./assets.js";
import { Bridge } from "./bridge.js";
import { SottoError } from "./errors.js";
import { locate } from "./locate.js";
import type { LoadOptions, Model } from "./model.js";
import * as is from "./options.js";

const OPTIONS: is.Checks<LoadOptions> = {
  device: is.oneOf("auto", "webgpu", "cpu"),
  dtype: is.oneOf("auto", "f32", "q8"),
  threads: is.number(1, 1024, true),
  hub: {
    expected: "a URL",
    read: (value) => (["String", "URL"].includes(is.kindOf(value)) ? String(value) : undefined),
  },
  revision: is.text(256),
  headers: {
    expected: "an object of valid HTTP header names and values",
    read(value) {
      try {
        return Object.fromEntries(new Headers(value as HeadersInit));
      } catch {
        return undefined;
      }
    },
  },
  onProgress: is.callback(),
  signal: is.abortSignal,
};

/** Loads `source` while `prepare` fetches whatever else the model's calls will need. */
export async function load<Prepared>(
  source: unknown,
  given: unknown,
  prepare: (closed: AbortSignal) => Promise<Prepared>,
): Promise<{ model: Model; bridge: Bridge; prepared: Prepared }> {
  if (typeof Worker === "undefined" || typeof WebAssembly === "undefined") {
    const message = "Sotto needs a browser's Worker and WebAssembly. Load models on the client.";
    throw new SottoError("unsupported-browser", message);
  }
  const options = is.readOptions(given, OPTIONS);
  const { device = "auto", threads = 1, onProgress, signal } = options;
  const dtype = options.dtype === "f32" ? "f32" : "q8";
  const location = locate(source, options);
  signal?.throwIfAborted();

  const bridge = new Bridge(assets().worker);
  const abort = (): void => bridge.close(signal?.reason);
  signal?.addEventListener("abort", abort);
  try {
    const [{ info }, prepared] = await Promise.all([
      bridge.ask({ type: "load", assets: assets(), location, device, dtype, threads }, (reply) => {
        if (reply.type === "progress") onProgress?.(reply.progress);
      }),
      prepare(bridge.closed),
    ]);
    return { model: toModel(bridge, info), bridge, prepared };
  } catch (error) {
    bridge.close(error);
    throw bridge.closed.reason;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

function toModel(bridge: Bridge, info: Model["info"]): Model {
  const dispose = async (): Promise<void> =>
    bridge.close(new SottoError("disposed", "This model was disposed. Load it again to use it."));
  // Compilers look under the registered symbol where a browser has no `Symbol.asyncDispose`.
  const key: typeof Symbol.asyncDispose =
    Symbol.asyncDispose ?? (Symbol.for("Symbol.asyncDispose") as never);
  return {
    info,
    stats: async () => (await bridge.ask({ type: "stats" })).stats,
    dispose,
    [key]: dispose,
  };
}
