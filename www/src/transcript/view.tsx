// One transcript, with its editor and its exports.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { LARGEST_KEPT_AUDIO } from "../data/audio";
import type { Spoken } from "../data/database";
import { Item } from "../data/item";
import { useIsBeingWritten } from "../data/use-busy";
import { Editor } from "../editor/editor";
import { EditorDialogs, useShortcuts } from "../editor/keys";
import { Lines } from "../editor/lines";
import { Toolbar } from "../editor/toolbar";
import { RenameButton } from "../library/rename";
import { linkTo, sought } from "../route";
import { languageName } from "../text/languages";
import { clock, date, facts, size } from "../ui/format";
import { Heading, Missing } from "../ui/parts";
import { Actions, Exports } from "./actions";
import { Gaps } from "./gaps";
import { useAudio } from "./use-audio";

export function TranscriptView({ id, back }: { id: string; back: string }): VNode {
  const [opened, setOpened] = useState<{ item?: Item<Spoken> }>();
  useEffect(() => void Item.open<Spoken>(id).then((item) => setOpened({ item })), [id]);
  const item = opened?.item;
  const isHere = item && !item.isDeleted.value && item.entry.value.kind !== "chat";
  return (
    <>
      <a class="back" href={linkTo(back)}>
        Back to {back === "library" ? "the library" : "the files"}
      </a>
      {isHere && <Transcript item={item} />}
      {opened && !isHere && <Missing title="Transcript" icon="library" />}
    </>
  );
}

function Transcript({ item }: { item: Item<Spoken> }): VNode {
  const [editor, audio] = [useMemo(() => new Editor(item), [item]), useAudio(item)];
  const [{ playback }, entry] = [editor, item.entry.value];
  useEffect(() => {
    playback.load(audio?.file);
    return () => playback.load(undefined);
  }, [playback, audio]);
  // The player comes first, or it would push the match out of sight.
  useEffect(() => void (audio && sought.peek() && editor.finder.find(sought.peek())), [!audio]);
  useShortcuts(editor);
  const isBeingWritten = useIsBeingWritten(item);
  const lede = facts(
    date(entry.createdAt),
    clock(entry.duration),
    entry.language !== "und" && languageName(entry.language),
    !entry.isComplete && (isBeingWritten ? "still being written" : "unfinished"),
  );
  const lacksFile = audio && !audio.file && entry.kind === "file";
  const remark = {
    ready: undefined,
    converting: "Getting the audio ready to play…",
    unplayable: "This browser cannot play that file.",
    "no audio":
      lacksFile &&
      (entry.recorded
        ? "The audio was deleted."
        : `The audio was not kept. That takes room on the device, and a file of up to ${size(LARGEST_KEPT_AUDIO)}.`),
  }[playback.state.value];
  return (
    <>
      <Heading title={entry.title} lede={lede}>
        <RenameButton entry={entry} />
      </Heading>
      <div class="row wrap actions">
        <Exports item={item} audio={audio?.file} />
        <Actions item={item} audio={audio?.file} />
      </div>
      {remark && <p class="notice">{remark}</p>}
      <Toolbar editor={editor} />
      <p class="faint with-keyboard">
        <kbd>Space</kbd> plays, the arrows move, <kbd>Enter</kbd> corrects the line, and{" "}
        <kbd>?</kbd> lists every key. <span class="doubtful">Dotted words</span> are doubtful.
      </p>
      <Gaps gaps={entry.gaps} playback={playback.state.value === "ready" ? playback : undefined} />
      <section id="transcript" class="sheet padded" aria-label="Transcript" tabIndex={-1}>
        <Lines item={item} editor={editor} />
      </section>
      <EditorDialogs editor={editor} />
    </>
  );
}
