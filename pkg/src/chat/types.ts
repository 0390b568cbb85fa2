import type { LoadOptions, Model } from "../model.js";
import type { Run } from "../run.js";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface ChatOptions extends LoadOptions {
  /** Tokens of prompt and reply together. Default: the model's own, up to 8,192. */
  contextLength?: number;
  /** Memory for the keys and values of all conversations. It is never less than one context's. */
  cacheBytes?: number;
}

/** A sampling option that is left out takes the checkpoint's setting, if there is one. */
export interface GenerateOptions {
  /** Default: the rest of the context. 0 only reads the prompt into the cache. */
  maxTokens?: number;
  /** 0 is greedy, and the default where the checkpoint has none. */
  temperature?: number;
  /** 0 is no limit. */
  topK?: number;
  topP?: number;
  minP?: number;
  /** Above 1, tokens of the prompt and the reply are less likely to come again. */
  repetitionPenalty?: number;
  /** The same seed gives the same reply. */
  seed?: number;
  /** The reply ends before the first of these. They do not apply under `jsonSchema`. */
  stop?: string[];
  /** A reply whose `finishReason` is `"stop"` is JSON that is valid against this schema. */
  jsonSchema?: object;
  signal?: AbortSignal;
}

export interface Reply {
  text: string;
  /** `"cancelled"` when the loop over the parts was left. */
  finishReason: "stop" | "length" | "cancelled";
  /** `cachedTokens` are those of the prompt that were not computed again. */
  usage: { promptTokens: number; cachedTokens: number; completionTokens: number };
  timings: { prefillMs: number; decodeMs: number };
}

export interface Chat extends Model {
  /**
   * Answers messages, or continues a string. It keeps no history, but whatever prefix an earlier
   * call shares with this one is reused.
   */
  generate(input: string | Message[], options?: GenerateOptions): Run<string, Reply>;
  /** The `promptTokens` that `generate` would report. */
  countTokens(input: string | Message[]): Promise<number>;
  readonly contextLength: number;
}
