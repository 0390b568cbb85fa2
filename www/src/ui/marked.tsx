import type { ComponentChildren } from "preact";
import type { Range } from "../text/fold";

/** The part of `text` within `[from, to]`, with `ranges` marked. One of them may be `current`. */
export function marked(
  text: string,
  ranges: Range[] = [],
  current?: Range,
  [from, to]: Range = [0, text.length],
): ComponentChildren {
  const parts: ComponentChildren[] = [];
  let at = from;
  for (const range of ranges) {
    const [start, end] = [Math.max(at, range[0]), Math.min(to, range[1])];
    if (start >= end) continue;
    parts.push(
      text.slice(at, start),
      <mark class={range === current ? "current" : undefined}>{text.slice(start, end)}</mark>,
    );
    at = end;
  }
  return parts.length > 0 ? [...parts, text.slice(at, to)] : text.slice(from, to);
}

/** Scrolls to the first thing that is marked in the view. */
export function showFirstMark(): void {
  document.querySelector("main mark")?.scrollIntoView({ block: "center" });
}
