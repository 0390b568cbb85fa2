// The way from a saved transcript back to the work that made it.

import type { VNode } from "preact";
import type { Segment } from "sotto";
import { checkNotBusyElsewhere, type Item } from "../data/item";
import { showDictation } from "../dictate/dictation";
import { go } from "../route";
import { continueFile } from "../transcribe/jobs";
import { attempt } from "../ui/problem";

/** A dictation can always be added to, and a file if it is unfinished and its `audio` was kept. */
export function ContinueButton({
  item,
  audio,
}: {
  item: Item<Segment>;
  audio?: File;
}): VNode | null {
  const { kind, isComplete } = item.entry.value;
  if (item.isBusy.value || (kind === "file" && (isComplete || !audio))) return null;
  async function proceed(): Promise<void> {
    await checkNotBusyElsewhere(item);
    if (audio) continueFile(item, audio);
    else showDictation(item);
    go(audio ? "transcribe" : "dictate");
  }
  return (
    <button type="button" class="small" onClick={() => attempt(proceed)}>
      Continue
    </button>
  );
}
