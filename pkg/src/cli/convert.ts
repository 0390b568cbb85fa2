/** `sotto convert`. */

import process from "node:process";
import { convertModel } from "../node.js";
import { type Command, UsageError } from "./arguments.js";
import { LOADING, loadArguments, MODEL_HELP } from "./model.js";
import { say } from "./terminal.js";

const INTERRUPTED = 130;

export const convert: Command = {
  operands: "MODEL [OUTPUT]",
  help: `Write a model as one small file for a site to host\n\nMODEL: ${MODEL_HELP}`,
  flags: {
    output: {
      value: "FILE",
      short: "o",
      help: "The same as OUTPUT: a file, or a folder for NAME-DTYPE.gguf",
    },
    ...LOADING,
  },

  async run([typed, target, ...extra], flags) {
    if (!typed || extra.length > 0) throw new UsageError("give a MODEL, and at most one OUTPUT");
    if (target && flags.output) throw new UsageError("OUTPUT cannot be used with --output");
    const output = target ?? flags.output;
    if (output === "-") throw new UsageError("the result is read back, so it cannot go to stdout");
    const [model, options] = loadArguments(typed, flags);
    // An abort removes the unfinished file, which the signal alone would leave.
    const interrupt = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"] as const) process.once(name, () => interrupt.abort());
    const { path, bytes } = await convertModel(model, {
      ...options,
      output,
      signal: interrupt.signal,
    }).catch((error: unknown) =>
      interrupt.signal.aborted ? process.exit(INTERRUPTED) : Promise.reject(error),
    );
    const [unit, size] = bytes < 1e6 ? ["kB", 1e3] : bytes < 1e9 ? ["MB", 1e6] : ["GB", 1e9];
    await say(`${path} (${(bytes / size).toFixed(2)} ${unit})\n`);
  },
};
