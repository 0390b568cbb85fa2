// The transcript: one line for each segment or utterance.

import type { Segment } from "sotto";
import { find } from "./dom.js";
import { clock } from "./format.js";

const list = find("#transcript");
const template = find("li", find<HTMLTemplateElement>("#line").content);
const lines = new Map<number, HTMLElement>();

/** Adds or replaces a line. Whatever follows `stable` may yet change, and is set apart. */
export function showLine(id: number, { text, start }: Segment, stable = text): void {
  if (text.trim() === "") {
    lines.get(id)?.remove();
    lines.delete(id);
    return;
  }
  // Someone who has scrolled up to read is left there.
  const following = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  const line = lines.get(id) ?? list.appendChild(template.cloneNode(true) as HTMLElement);
  lines.set(id, line);
  find(".time", line).textContent = clock(start);
  find(".settled", line).textContent = stable;
  find(".unsettled", line).textContent = text.slice(stable.length);
  if (following) list.scrollTop = list.scrollHeight;
}

export function clearTranscript(): void {
  lines.clear();
  list.replaceChildren();
}

export function transcriptText(): string {
  return [...lines.values()].map((line) => find("p", line).textContent.trim()).join("\n");
}
