/** The command line: what each command takes, its help, and the reading of it. */

import { parseArgs } from "node:util";

/** A mistake in the command line. It gives the exit code 2. */
export class UsageError extends Error {}

interface Flag {
  value: string;
  help: string;
  short?: string;
  /** What is typed must match this. */
  pattern?: RegExp;
}

export interface Command {
  operands: string;
  help: string;
  flags: Record<string, Flag>;
  run(operands: string[], flags: Flags): Promise<void>;
}

export type Flags = Record<string, string | undefined>;

const ALIASES: Record<string, string> = { out: "output" };

export function oneOf(help: string, ...choices: string[]): Flag {
  return { value: choices.join("|"), help, pattern: new RegExp(`^(${choices.join("|")})$`, "i") };
}

export function helpOf(name: string, { operands, help, flags }: Command): string {
  const lines = Object.entries(flags).map(([flag, { value, help, short }]) => {
    return `  ${short ? `-${short},` : "   "} --${flag} ${value}\n        ${help}\n`;
  });
  return `${help}\n\nUsage: sotto ${name} [OPTIONS] ${operands}\n\nOptions:\n${lines.join("")}`;
}

/** Gives nothing if help is asked for. A value may start with a dash, as a seed or a prompt does. */
export function readArguments(
  args: string[],
  { flags }: Command,
): { operands: string[]; flags: Flags } | undefined {
  const known = [...Object.keys(flags), ...Object.keys(ALIASES)].map((name) => {
    const short = flags[name]?.short;
    return [name, { type: "string" as const, ...(short && { short }) }];
  });
  const options = Object.fromEntries(known);
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const values: Flags = {};
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    if (["help", "h"].includes(token.name)) return undefined;
    const name = Object.hasOwn(ALIASES, token.name) ? (ALIASES[token.name] as string) : token.name;
    const flag = Object.hasOwn(flags, name) ? flags[name] : undefined;
    if (!flag) throw new UsageError(`there is no option ${token.rawName}`);
    if (token.value === undefined) throw new UsageError(`${token.rawName} needs a value`);
    if (name in values) throw new UsageError(`--${name} is given twice`);
    values[name] = flag.pattern ? token.value.trim().toLowerCase() : token.value;
    if (flag.pattern?.test(values[name]) === false) {
      throw new UsageError(`--${name} takes ${flag.value}, not "${token.value}"`);
    }
  }
  return { operands: positionals, flags: values };
}
