/** Reads a request's parameters. `null` counts as absent. */

import * as is from "../options.js";
import { ApiError, invalid, unsupported } from "./failures.js";

export const text: is.Check<string> = {
  expected: "a string",
  read: (value) => (typeof value === "string" ? value : undefined),
};

/** A form spells it as text. */
export const flag: is.Check<boolean> = {
  expected: "true or false",
  read: (value) => [true, false].find((it) => `${it}` === String(value).toLowerCase()),
};

export const object = is.checked<object>("an object", (value) => is.kindOf(value) === "Object");

/** One item stands for a list of it. */
export function listOf<Item>(item: is.Check<Item>): is.Check<Item[]> {
  return {
    expected: `${item.expected}, or a list of such`,
    read(value) {
      const items = (Array.isArray(value) ? value : [value]).map((it) => item.read(it));
      return items.includes(undefined) ? undefined : (items as Item[]);
    },
  };
}

export class Params {
  readonly #values: Map<string, unknown>;
  readonly #unread: Set<string>;
  /** Of an object within the body, such as `messages[0]`. */
  readonly #path: string;

  constructor(values: unknown, path = "") {
    if (!object.read(values)) throw invalid(path, object.expected);
    const given = Object.entries(values as object).filter(([, value]) => value !== null);
    this.#values = new Map(given);
    this.#unread = new Set(this.#values.keys());
    this.#path = path;
  }

  /** A parameter's name in an error. */
  nameOf(name: string): string {
    return this.#path ? `${this.#path}.${name}` : name;
  }

  raw(name: string): unknown {
    this.#unread.delete(name);
    return this.#values.get(name);
  }

  optional<Value>(name: string, check: is.Check<Value>): Value | undefined {
    const given = this.raw(name);
    if (given === undefined) return undefined;
    const value = check.read(given);
    if (value !== undefined) return value;
    throw invalid(this.nameOf(name), `${check.expected}, not ${is.describe(given)}`);
  }

  required<Value>(name: string, check: is.Check<Value>): Value {
    const [value, param] = [this.optional(name, check), this.nameOf(name)];
    if (value !== undefined) return value;
    throw new ApiError(400, "missing_required_parameter", `\`${param}\` is required.`, param);
  }

  child(name: string): Params {
    return new Params(this.required(name, object), this.nameOf(name));
  }

  /** The objects of a list, which may be absent. */
  children(name: string): Params[] {
    const items = this.optional(name, is.checked<unknown[]>("a list", Array.isArray)) ?? [];
    return items.map((item, index) => new Params(item, `${this.nameOf(name)}[${index}]`));
  }

  /** Accepts parameters that cannot change the result. */
  ignore(...names: string[]): void {
    for (const name of names) this.#unread.delete(name);
  }

  /** Refuses a parameter that cannot be honoured, unless its value is one that asks for nothing. */
  refuse(name: string, reason: string, ...neutral: unknown[]): void {
    const value = this.raw(name);
    const isNeutral = neutral.some((it) => JSON.stringify(it) === JSON.stringify(value));
    if (value !== undefined && !isNeutral) throw unsupported(this.nameOf(name), reason);
  }

  /** One that is unknown might have changed the result. */
  refuseUnread(): void {
    for (const name of this.#unread) {
      const param = this.nameOf(name);
      throw new ApiError(400, "unknown_parameter", `There is no parameter \`${param}\`.`, param);
    }
  }
}
