import type { Bridge } from "../bridge.js";
import { SottoError } from "../errors.js";
import * as is from "../options.js";
import type { Calls } from "../protocol.js";
import { type Run, Runner } from "../run.js";
import { readInput } from "./input.js";
import type { GenerateOptions, Reply } from "./types.js";

const MOST_STOPS = 64;
const STOP = is.text(1000);
/** Rust counts in 32 bits, and any count this large is no limit. */
const UNLIMITED = 2 ** 31;

const count: is.Check<number> = {
  expected: "a whole number of 0 or more",
  read(given) {
    const value = is.number(0, Infinity).read(given);
    return value === undefined || value % 1 ? undefined : Math.min(value, UNLIMITED);
  },
};

export const GENERATE: is.Checks<GenerateOptions> = {
  maxTokens: count,
  temperature: is.number(0, 100),
  topK: count,
  topP: is.number(0, 1),
  minP: is.number(0, 1),
  repetitionPenalty: is.number(0.01, 100),
  seed: is.number(-Number.MAX_VALUE, Number.MAX_VALUE),
  stop: {
    expected: `a list of at most ${MOST_STOPS} strings, each ${STOP.expected}`,
    read(value) {
      const list = Array.isArray(value) ? Array.from(value) : [value];
      const fits = list.length <= MOST_STOPS && list.every((stop) => STOP.read(stop) !== undefined);
      return fits ? list : undefined;
    },
  },
  jsonSchema: is.checked("a JSON schema as an object", (value) => is.kindOf(value) === "Object"),
  signal: is.abortSignal,
};

export function generate(bridge: Bridge, input: unknown, given: unknown): Run<string, Reply> {
  const soFar: Reply = {
    text: "",
    finishReason: "cancelled",
    usage: { promptTokens: 0, cachedTokens: 0, completionTokens: 0 },
    timings: { prefillMs: 0, decodeMs: 0 },
  };
  const runner = new Runner<string, Reply>(() => soFar);

  function reply(reply: Calls["generate"]["reply"]): void {
    if (reply.type === "done") {
      soFar.finishReason = reply.finishReason;
      runner.finish();
      return;
    }
    const { text, usage, timings } = reply;
    Object.assign(soFar, { text: soFar.text + text, usage, timings });
    if (text) runner.parts.push(text);
  }

  runner.start(() => {
    const { maxTokens, seed, stop, jsonSchema, signal, ...sampling } = is.readOptions(
      given,
      GENERATE,
    );
    const schema = jsonSchema && schemaText(jsonSchema);
    if (schema && stop?.length) {
      const message = "`stop` cannot go with `jsonSchema`, since it would cut the JSON short.";
      throw new SottoError("invalid-option", `${message} Leave one of them out.`);
    }
    const settings = { maxTokens, sampling, seed: seed ?? Math.random(), stop: stop ?? [] };
    const request = { type: "generate", input: readInput(input), settings, schema } as const;
    runner.obey(signal);
    bridge.open<"generate">(request, {
      reply,
      fail: (error) => runner.fail(error),
      over: runner.over,
    });
  });
  return runner.run;
}

function schemaText(schema: object): string {
  try {
    return JSON.stringify(schema);
  } catch (cause) {
    const message = "`jsonSchema` is not plain JSON. Where it refers to itself, use `$ref`.";
    throw new SottoError("invalid-schema", message, { cause });
  }
}
