// The list of what is saved. It follows every commit, in this tab and in the others.

import { signal } from "@preact/signals";
import { read } from "./access";
import type { Entry } from "./database";
import { topic } from "./tabs";

export interface Commit {
  id: string;
  /** Absent if the item was deleted. */
  entry?: Entry;
  /** The fields that this commit changed. */
  details?: Partial<Entry>;
}

export const commits = topic<Commit>("commits");

/** Newest first, and absent until it has been read. An entry is replaced whenever its item changes. */
export const entries = signal<Entry[] | undefined>();

const newestFirst = (list: Entry[]): Entry[] => list.sort((a, b) => b.createdAt - a.createdAt);

export const entriesRead: Promise<void> = read((db) => db.getAll("entries")).then((all = []) => {
  entries.value = newestFirst(all);
});

async function take({ id, entry }: Commit): Promise<void> {
  await entriesRead;
  const others = entries.peek()?.filter((other) => other.id !== id) ?? [];
  entries.value = entry ? newestFirst([...others, { ...entry }]) : others;
}

commits.listen(take);

export function publish(commit: Commit): void {
  commits.tell(commit);
  take(commit);
}
