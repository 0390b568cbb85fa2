// What can be done with a whole transcript.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Spoken } from "../data/database";
import { checkNotBusyElsewhere, type Item } from "../data/item";
import { showDictation } from "../dictate/dictation";
import { go } from "../route";
import { ResumeButton } from "../transcribe/resume";
import { announce } from "../ui/announcer";
import { CopyButton } from "../ui/parts";
import { attempt } from "../ui/problem";
import { AgainDialog } from "./again-dialog";
import { FORMATS, plainText, save } from "./export";
import { ReadAloud } from "./read-aloud";

interface Props {
  item: Item<Spoken>;
  audio: File | undefined;
}

export function Exports({ item, audio }: Props): VNode {
  const formats = Object.entries<(item: Item<Spoken>) => BlobPart>(FORMATS);
  if (audio && item.entry.value.kind === "dictation") formats.push(["wav", () => audio]);
  return (
    <>
      <CopyButton text={() => plainText(item)} />
      {formats.map(([extension, write], at) => (
        <button
          key={extension}
          id={at === 0 ? "export" : undefined}
          type="button"
          class="small"
          title={`Export as ${extension.toUpperCase()}`}
          onClick={() => save(item, extension, write(item))}
        >
          <span class="unseen">Export </span>
          {extension.toUpperCase()}
        </button>
      ))}
    </>
  );
}

export function Actions({ item, audio }: Props): VNode {
  const [{ kind, isComplete }, isAsking] = [item.entry.value, useSignal(false)];
  const [isBusy, showsMore] = [item.isBusy.value, useSignal(false)];
  async function dictateMore(): Promise<void> {
    await checkNotBusyElsewhere(item);
    showDictation(item);
    go("dictate");
  }
  async function deleteAudio(): Promise<void> {
    if (!confirm("Delete this transcript's audio? The text stays. This cannot be undone.")) return;
    await item.deleteAudio();
    announce("The audio is deleted");
  }
  const action = (label: string, onClick: () => unknown): VNode => (
    <button type="button" class="small" disabled={isBusy} onClick={() => attempt(onClick)}>
      {label}
    </button>
  );
  return (
    <>
      {kind === "dictation" && action("Continue", dictateMore)}
      {kind === "file" && !isComplete && !isBusy && <ResumeButton item={item} label="Continue" />}
      <button
        type="button"
        class="small more"
        aria-expanded={showsMore.value}
        onClick={() => (showsMore.value = !showsMore.value)}
      >
        More
      </button>
      <div class="row wrap rarer">
        {audio &&
          (isComplete || kind === "dictation") &&
          action("Transcribe again", () => (isAsking.value = true))}
        <ReadAloud item={item} />
        {audio && action("Delete audio", deleteAudio)}
      </div>
      {audio && isAsking.value && (
        <AgainDialog item={item} audio={audio} onClose={() => (isAsking.value = false)} />
      )}
    </>
  );
}
