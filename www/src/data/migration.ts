// Brings records of version 1 up to date, in the database or from a library's file.

import type { Line } from "./database";

/** Version 1 did not mark a corrected line, but it gave each typed word a probability of 1. */
export function lineFromVersion1(line: Line): Line {
  if ("role" in line) return line;
  const isCorrected = !line.text || line.words?.some(({ probability }) => probability === 1);
  return isCorrected ? { ...line, isCorrected } : line;
}
