// Failures, as the user is told of them.

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Explained, explain } from "./explain";
import { IconButton } from "./icon";

/** The latest one, until it is dismissed or the user does something else. */
export const problem = signal<unknown>();

export const isCancellation = (error: unknown): boolean => Object(error).name === "AbortError";

/** Does what the user asked for, and shows its failure. */
export async function attempt(action: () => unknown): Promise<void> {
  problem.value = undefined;
  try {
    await action();
  } catch (error) {
    if (!isCancellation(error)) problem.value = error;
  }
}

/** Developers' text. It is not in the page until it is asked for. */
export function Details({ label = "Details", text }: { label?: string; text: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="faint" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && <pre>{text}</pre>}
    </details>
  );
}

export function Explanation({ title, advice, details }: Explained): VNode {
  return (
    <div class="grow">
      <strong>{title}</strong>
      <p>{advice}</p>
      {details && <Details key={details} text={details} />}
    </div>
  );
}

export function Problem(): VNode | null {
  const error = problem.value;
  if (error === undefined) return null;
  return (
    <div class="notice problem row" role="alert">
      <Explanation {...explain(error)} />
      <IconButton icon="close" label="Dismiss" onClick={() => (problem.value = undefined)} />
    </div>
  );
}
