import { load } from "../load.js";
import type { LoadOptions, ModelSource } from "../model.js";
import * as is from "../options.js";
import type { Calls } from "../protocol.js";
import { readTexts } from "./texts.js";
import type { Embedder, EmbedOptions } from "./types.js";

const DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2";

const OPTIONS: is.Checks<EmbedOptions> = { signal: is.abortSignal };

/** Loads a sentence encoder in a worker of its own, and resolves once it is warm. */
export async function loadEmbedder(source?: ModelSource, options?: LoadOptions): Promise<Embedder> {
  const { model, bridge, loaded } = await load(source ?? DEFAULT_MODEL, options, { task: "embed" });
  const { dimensions, maxTokens } = loaded;

  async function embed(texts: unknown, options?: EmbedOptions): Promise<Float32Array[]> {
    const { signal } = is.readOptions(options, OPTIONS);
    const vectors: Float32Array[] = [];
    const collect = (reply: Calls["embed"]["reply"]): void => {
      if (reply.type !== "part") return;
      // Each has a buffer of its own, so it can be stored or transferred alone.
      for (let at = 0; at < reply.values.length; at += dimensions) {
        vectors.push(reply.values.slice(at, at + dimensions));
      }
    };
    await bridge.ask<"embed">({ type: "embed", texts: readTexts(texts) }, collect, signal);
    return vectors;
  }
  return { ...model, dimensions, maxTokens, embed };
}
