/** `embeddings`. */

import { unit } from "../embed/passage-index.js";
import type { Embedder } from "../index.js";
import * as is from "../options.js";
import { ApiError, invalid, toApiError, unsupported } from "./failures.js";
import { idOf, type Models } from "./models.js";
import { listOf, text } from "./params.js";
import type { Incoming } from "./request.js";
import { json } from "./responses.js";

/** OpenAI's own limit. */
const MOST_INPUTS = 2048;

export async function embeddings(request: Incoming, models: Models): Promise<Response> {
  const params = await request.json();
  if ([params.raw("input")].flat(2).some((item) => typeof item === "number")) {
    throw unsupported("input", "its token ids are those of OpenAI's models. Send the text.");
  }
  const texts = params.required("input", listOf(text));
  if (texts.length === 0 || texts.length > MOST_INPUTS || texts.includes("")) {
    throw invalid("input", `1 to ${MOST_INPUTS} strings that are not empty`);
  }
  const model = params.optional("model", text) ?? idOf("embedder");
  const format = params.optional("encoding_format", is.oneOf("float", "base64"));
  const dimensions = params.optional("dimensions", is.number(1, Infinity, true));
  params.ignore("user");
  params.refuseUnread();

  const embedder = await models.get("embedder");
  if (dimensions !== undefined && dimensions !== embedder.dimensions) {
    throw unsupported("dimensions", `this model's vectors have ${embedder.dimensions}.`);
  }
  const tokens = await countTokens(embedder, texts, request.signal);
  const vectors = await embedder.embed(texts, { signal: request.signal });
  // Code for OpenAI's vectors takes their dot product for the cosine.
  const data = vectors.map(unit).map((vector, index) => ({
    object: "embedding",
    index,
    embedding: format === "base64" ? base64(vector) : Array.from(vector),
  }));
  const usage = { prompt_tokens: tokens, total_tokens: tokens };
  return json({ object: "list", data, model, usage });
}

/** It refuses a text that the model would read only in part, as OpenAI does. */
async function countTokens(
  embedder: Embedder,
  texts: string[],
  signal: AbortSignal,
): Promise<number> {
  let sum = 0;
  for (const [index, text] of texts.entries()) {
    signal.throwIfAborted();
    const count = await embedder
      .countTokens(text)
      .catch((error: unknown) => Promise.reject(toApiError(error, "input")));
    if (count > embedder.maxTokens) {
      const problem = `Input ${index} has ${count} tokens, and the model reads ${embedder.maxTokens}.`;
      const message = `${problem} Cut it into shorter passages.`;
      throw new ApiError(400, "context_length_exceeded", message, "input");
    }
    sum += count;
  }
  return sum;
}

function base64({ buffer, byteOffset, byteLength }: Float32Array): string {
  return btoa(String.fromCharCode(...new Uint8Array(buffer, byteOffset, byteLength)));
}
