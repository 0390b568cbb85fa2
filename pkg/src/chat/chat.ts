import { DEFAULT_CHAT } from "../default-models.js";
import { load } from "../load.js";
import type { LoadOptions, ModelSource } from "../model.js";
import * as is from "../options.js";
import { END_PROBABILITY, type PredictsEndings } from "./ending.js";
import { generate } from "./generate.js";
import { PROMPT, readPrompt } from "./options.js";
import type { Chat, ChatOptions } from "./types.js";

const OPTIONS: is.Checks<Omit<ChatOptions, keyof LoadOptions>> = {
  contextLength: is.number(2, 2 ** 24, true),
  cacheBytes: is.number(0, Infinity),
};

/** Loads a language model in a worker of its own, and resolves once it is warm. */
export async function loadChat(source?: ModelSource, options?: ChatOptions): Promise<Chat> {
  const cache = is.readOptions(options, OPTIONS);
  const { model, bridge, loaded } = await load(source ?? DEFAULT_CHAT, options, {
    task: "chat",
    cache,
  });
  const chat: Chat & PredictsEndings = {
    ...model,
    contextLength: loaded.contextLength,
    generate: (input, options) => generate(bridge, input, options),
    async countTokens(input, options) {
      const prompt = readPrompt(input, is.readOptions(options, PROMPT));
      return (await bridge.ask<"countTokens">({ type: "countTokens", prompt })).count;
    },
    async [END_PROBABILITY](messages, options, signal) {
      const request = { type: "endProbability", prompt: readPrompt(messages, options) } as const;
      return (await bridge.ask<"endProbability">(request, undefined, signal)).probability;
    },
  };
  return chat;
}
