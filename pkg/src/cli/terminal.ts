/** What the user sees: results on stdout, and errors and progress on stderr. */

import process from "node:process";
import type { LoadProgress } from "../node.js";

/** Resolves once it is written. It fails when the reader has gone. */
export function say(text: string): Promise<void> {
  showProgress("");
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) =>
      error ? reject(new Error(`cannot write to stdout: ${error.message}`)) : resolve(),
    );
  });
}

/** Writes one line, whatever a file's name or a server put in `problem`. */
export function complain(problem: string): void {
  showProgress("");
  process.stderr.write(`sotto: ${problem.replaceAll(/[\p{Cc} ]+/gu, " ")}\n`);
}

let isShowing = false;

/** Only a terminal shows it. The next line takes its place. */
export function showProgress(line: string): void {
  if (!process.stderr.isTTY || !(line || isShowing)) return;
  isShowing = line !== "";
  const text = line.replaceAll(/\p{Cc}/gu, " ").slice(0, (process.stderr.columns || 80) - 1);
  process.stderr.write(`\r\x1b[K${text}`);
}

export function showLoading({ phase, loaded, total }: LoadProgress): void {
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);
  if (phase === "download")
    showProgress(`Downloading: ${megabytes(loaded)} of ${megabytes(total)} MB`);
  else
    showProgress(
      phase === "warmup" ? "Warming up" : `Preparing: ${Math.floor((100 * loaded) / total)}%`,
    );
}
