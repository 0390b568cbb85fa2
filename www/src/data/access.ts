// Reads and writes that may fail. The app goes on from memory, says so, and retries each write.

import { computed, signal } from "@preact/signals";
import { Trouble } from "../ui/explain";
import { type Database, database, isBlocked } from "./database";

const RETRY_MS = 2000;

type Use<Result> = (db: Database) => Promise<Result>;

const readFailure = signal<string | undefined>();
/** The cause of each write that is waiting for its retry, by the key of what it writes. */
const writeFailures = signal<ReadonlyMap<string, string>>(new Map());
/** The latest attempt under each key, until one has worked. */
const attempts = new Map<string, { retry?: ReturnType<typeof setTimeout> }>();

/** What is wrong with storage, for as long as it is. */
export const storageProblem = computed(() =>
  isBlocked.value
    ? "Another tab has an older Sotto open. Close it to open your library."
    : ([...writeFailures.value.values()][0] ?? readFailure.value),
);

addEventListener("beforeunload", (event) => writeFailures.value.size > 0 && event.preventDefault());

/** Gives `undefined` if storage fails. */
export async function read<Result>(use: Use<Result>): Promise<Result | undefined> {
  try {
    const result = await use(await database);
    readFailure.value = undefined;
    return result;
  } catch (error) {
    readFailure.value = causeOf(error);
    return undefined;
  }
}

/**
 * Resolves after the first attempt. A failed write is retried until it works, or until another with
 * the same `key` takes its place, so `use` must write all that storage lacks of that thing.
 */
export async function write(key: string, use: Use<unknown>): Promise<void> {
  clearTimeout(attempts.get(key)?.retry);
  const attempt = {};
  attempts.set(key, attempt);
  const cause = await database.then(use).then(() => undefined, causeOf);
  if (attempts.get(key) !== attempt) return;
  const failures = new Map(writeFailures.peek());
  if (cause) {
    failures.set(key, cause);
    attempts.set(key, { retry: setTimeout(write, RETRY_MS, key, use) });
  } else {
    failures.delete(key);
    attempts.delete(key);
  }
  writeFailures.value = failures;
}

/** A write with no retry. Its failure is thrown, with `consequence` as its title. */
export async function writeOnce(consequence: string, use: Use<unknown>): Promise<void> {
  try {
    await use(await database);
  } catch (error) {
    throw new Trouble(consequence, causeOf(error), error);
  }
}

export function causeOf(error: unknown): string {
  const { name } = Object(error);
  if (name === "QuotaExceededError") return "This device's storage is full.";
  if (name === "VersionError") return "A newer version of Sotto has been used here. Reload.";
  return "The browser's storage cannot be used.";
}
