#!/usr/bin/env node
/** The `sotto` command. It uses only the public API. */

import process from "node:process";
import { SottoError } from "../node.js";
import { type Command, helpOf, readArguments, UsageError } from "./arguments.js";
import { chat } from "./chat.js";
import { convert } from "./convert.js";
import { complain, say, showProgress } from "./terminal.js";
import { transcribe } from "./transcribe.js";

declare const SOTTO_VERSION: string;

const COMMANDS = new Map<string, Command>(Object.entries({ convert, transcribe, chat }));
const SUMMARIES = [...COMMANDS].map(
  ([name, { help }]) => `  ${name.padEnd(12)}${help.split("\n")[0]}\n`,
);
const HELP = `Usage: sotto COMMAND [OPTIONS]\n\n${SUMMARIES.join("")}\nSee also: sotto COMMAND --help\n`;

/** What the library's messages call for, as it is given here. */
const WORDING: [RegExp, string][] = [
  [/(send )?a token in `headers`/, "$1a token in HF_TOKEN"],
  [/`(dtype|device): "(\w+)"`/g, "--$1 $2"],
  [/`(hub|revision|dtype|language|task|prompt|temperature|seed|threads)`/g, "--$1"],
  [/`maxTokens`/g, "--max-tokens"],
  [/(,? or (raise|load the model with a larger)| and a shorter) `contextLength`/, ""],
  [/Give the prompt as a string, or load/, "Load"],
];

async function main([name = "", ...args]: string[]): Promise<void> {
  if (name === "help" && args[0]) return main([args[0], "--help"]);
  if (["help", "--help", "-h"].includes(name)) return say(HELP);
  if (["--version", "-V"].includes(name)) return say(`sotto ${SOTTO_VERSION}\n`);
  const command = COMMANDS.get(name);
  if (!command) {
    const problem = name ? `there is no command "${name}"` : "give a command";
    throw new UsageError(`${problem}: convert, transcribe or chat`);
  }
  const read = readArguments(args, command);
  await (read ? command.run(read.operands, read.flags) : say(helpOf(name, command)));
}

// A write's own callback reports its failure.
process.stdout.on("error", () => {});
try {
  await main(process.argv.slice(2));
  showProgress("");
} catch (error) {
  const isLibrarys = error instanceof SottoError;
  const { message } = error as Error;
  if (error instanceof UsageError) complain(`${message}. See --help`);
  else
    complain(
      isLibrarys ? WORDING.reduce((text, [from, to]) => text.replace(from, to), message) : message,
    );
  const isUsage = error instanceof UsageError || (isLibrarys && error.code === "unknown-language");
  // Open input would keep the process alive.
  process.exit(isUsage ? 2 : 1);
}
