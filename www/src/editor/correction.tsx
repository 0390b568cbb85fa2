// The one line that is being corrected. Only Cancel and Escape give up what was typed.

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import type { Range } from "../text/fold";
import { Trouble } from "../ui/explain";
import { problem } from "../ui/problem";
import { historyOf } from "./history";
import { corrected } from "./words";

interface Correction {
  item: Item<Spoken>;
  order: number;
  /** The text when the field opened, or was last saved. */
  saved: string;
  typed: string;
  /** The line's own text at that time. */
  seen: string;
  selection?: Range;
  onEnd?(): void;
}

export const correction = signal<Correction | undefined>();

export function beginCorrection(
  item: Item<Spoken>,
  order: number,
  rest: Pick<Correction, "selection" | "onEnd"> = {},
): void {
  endCorrection();
  const text = item.lineAt(order)?.text ?? "";
  correction.value = { item, order, saved: text, typed: text, seen: text, ...rest };
}

function save(open: Correction): void {
  const { item, order, saved, typed } = open;
  if (typed === saved) return;
  open.saved = typed;
  const line = item.isDeleted.peek() ? undefined : item.lineAt(order);
  if (line?.text !== open.seen) {
    const advice = `Its line was ${line ? "changed" : "removed"} in another tab. You typed: ${typed}`;
    problem.value = new Trouble("Your correction was not saved", advice);
    return;
  }
  const changed = corrected(line, typed);
  open.seen = changed.text;
  if (changed !== line) historyOf(item).change(new Map([[order, changed]]));
}

export function endCorrection(isSaved = true): void {
  const open = correction.peek();
  if (!open) return;
  correction.value = undefined;
  if (isSaved) save(open);
  open.onEnd?.();
}

/** `onLeave` is for the focus, when the correction ends from within. */
export function CorrectionForm({ open, onLeave }: { open: Correction; onLeave(): void }): VNode {
  const [form, field] = [useRef<HTMLDivElement>(null), useRef<HTMLTextAreaElement>(null)];
  useLayoutEffect(() => {
    const [from, to] = open.selection ?? [open.typed.length, open.typed.length];
    field.current?.focus({ preventScroll: true });
    field.current?.setSelectionRange(from, to);
    form.current?.scrollIntoView({ block: "nearest" });
  }, [open]);
  useEffect(() => {
    const closed = new AbortController();
    const options = { capture: true, signal: closed.signal };
    const isInside = ({ target }: Event): boolean =>
      form.current?.contains(target as Node) ?? false;
    // It closes on the click and not on the blur before it, or the page would move under the pointer.
    let isSelecting = false;
    const onClick = (event: MouseEvent): unknown =>
      isInside(event) || (isSelecting && event.detail > 0) || endCorrection();
    addEventListener("pointerdown", (event) => (isSelecting = isInside(event)), options);
    addEventListener("click", onClick, options);
    addEventListener("visibilitychange", () => document.hidden && save(open), options);
    return () => {
      closed.abort();
      if (correction.peek() === open) endCorrection();
    };
  }, [open]);

  function leave(isSaved: boolean): void {
    onLeave();
    endCorrection(isSaved);
  }
  function onKeyDown(event: KeyboardEvent): void {
    // Safari ends a composition before the Enter that confirms it, which then has this code.
    if (event.isComposing || event.keyCode === 229) return;
    if (!["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) leave(event.key === "Enter");
  }
  return (
    <div ref={form} class="stack correction">
      <textarea
        ref={field}
        dir="auto"
        rows={3}
        aria-label="The line's text. Enter saves it, and Escape cancels."
        enterkeyhint="done"
        defaultValue={open.typed}
        onInput={(event) => (open.typed = event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="row wrap">
        <button type="button" class="small primary" onClick={() => leave(true)}>
          Save
        </button>
        <button type="button" class="small" onClick={() => leave(false)}>
          Cancel
        </button>
      </div>
    </div>
  );
}
