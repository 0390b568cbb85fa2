/** Reads a caller's options. `null` counts as absent, and a number may come as a form's text. */

import { SottoError } from "./errors.js";
import * as platform from "./platform/index.js";

export interface Check<Value> {
  /** What the option must be, for a message: "a string". */
  expected: string;
  /** `undefined` if the value does not suit. */
  read(value: unknown): Value | undefined;
}

export type Checks<Options> = { [Name in keyof Options]-?: Check<NonNullable<Options[Name]>> };

/** What other libraries call an option, in the form that `plain` gives. */
const ALIASES: Record<string, string[]> = {
  language: ["lang", "languagecode"],
  prompt: ["initialprompt"],
  vocabulary: ["hotwords", "keyterms", "keywords", "phrases", "vocab", "wordboost"],
  beamSize: ["numbeams", "beams"],
  startSeconds: ["starttime", "startat"],
  sampleRate: ["samplingrate"],
  vad: ["vadfilter"],
  maxTokens: ["maxnewtokens", "maxcompletiontokens", "maxoutputtokens", "npredict", "numpredict"],
  temperature: ["temp"],
  repetitionPenalty: ["repeatpenalty"],
  stop: ["stopsequences", "stopstrings"],
  jsonSchema: ["responseformat", "responseschema"],
  thinking: ["enablethinking", "think"],
  maxToolCalls: ["maxsteps"],
  parameters: ["inputschema"],
  run: ["execute"],
  contextLength: ["nctx", "numctx", "contextsize", "contextwindow"],
  threads: ["numthreads", "nthreads"],
  onProgress: ["progresscallback"],
  signal: ["abortsignal"],
};

function plain(name: string): string {
  return name.toLowerCase().replaceAll(/[_-]/g, "");
}

/** An unknown option is ignored, unless it plainly stands for one that was left out. */
function refuseMisnamed(given: Record<string, unknown>, names: string[]): void {
  for (const typed of Object.keys(given)) {
    if (names.includes(typed) || (given[typed] ?? null) === null) continue;
    const meant = names.find((name) =>
      [plain(name), ...(ALIASES[name] ?? [])].includes(plain(typed)),
    );
    if (meant === undefined || (given[meant] ?? null) !== null) continue;
    throw new SottoError("invalid-option", `There is no option \`${typed}\`. Use \`${meant}\`.`);
  }
}

export function readOptions<Options>(given: unknown, checks: Checks<Options>): Options {
  if (typeof (given ?? {}) !== "object") throw invalid("The options", "an object", given);
  refuseMisnamed((given ?? {}) as Record<string, unknown>, Object.keys(checks));
  const options: Record<string, unknown> = {};
  for (const [name, check] of Object.entries<Check<unknown>>(checks)) {
    const value = (given as Record<string, unknown> | undefined)?.[name];
    if (value === undefined || value === null) continue;
    options[name] = check.read(value);
    if (options[name] === undefined) throw invalid(`\`${name}\``, check.expected, value);
  }
  return options as Options;
}

export function invalid(what: string, expected: string, value: unknown): SottoError {
  return new SottoError("invalid-option", `${what} must be ${expected}, not ${describe(value)}.`);
}

/** A value as a message names it. */
export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 100));
  return value === Object(value) ? `this ${kindOf(value)}` : String(value);
}

/** The name of a built-in class. Unlike `instanceof`, it holds for objects of other frames. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function checked<Value>(expected: string, test: (value: unknown) => boolean): Check<Value> {
  return { expected, read: (value) => (test(value) ? (value as Value) : undefined) };
}

/** An object of further options. */
export function group<Options>(checks: Checks<Options>): Check<Options> {
  return {
    expected: `an object with any of ${Object.keys(checks).join(", ")}`,
    read: (value) => (kindOf(value) === "Object" ? readOptions(value, checks) : undefined),
  };
}

export const flag: Check<boolean> = checked("true or false", (value) => typeof value === "boolean");

export const abortSignal: Check<AbortSignal> = checked(
  "an AbortSignal, such as `controller.signal`",
  (value) => kindOf(value) === "AbortSignal",
);

export function text(longest: number): Check<string> {
  const expected = `a string of at most ${longest} characters`;
  return checked(expected, (value) => typeof value === "string" && value.length <= longest);
}

export function oneOf<const Choice extends string>(...choices: Choice[]): Check<Choice> {
  return {
    expected: choices.map((choice) => `"${choice}"`).join(" or "),
    read: (value) => choices.find((choice) => choice === String(value).trim().toLowerCase()),
  };
}

export function number(lowest: number, highest: number, whole = false): Check<number> {
  const range = highest === Infinity ? `of ${lowest} or more` : `from ${lowest} to ${highest}`;
  return {
    expected: `a ${whole ? "whole " : ""}number ${range}`,
    read(given) {
      const value = typeof given === "string" && given.trim() ? Number(given) : given;
      if (typeof value !== "number" || (whole && !Number.isInteger(value))) return undefined;
      return value >= lowest && value <= highest ? value : undefined;
    },
  };
}

/** A function whose failure is reported as an event listener's is, and stops no work. */
export function callback<Values extends unknown[]>(): Check<(...values: Values) => void> {
  const guarded =
    (call: (...values: Values) => void) =>
    (...values: Values): void => {
      try {
        call(...values);
      } catch (error) {
        platform.reportError(error);
      }
    };
  return {
    expected: "a function",
    read: (value) => (typeof value === "function" ? guarded(value as () => void) : undefined),
  };
}
