// A transcript's lines, which can be corrected, and follow and steer a player.

import { type ReadonlySignal, useComputed, useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Segment } from "sotto";
import type { Item } from "../data/item";
import { clock } from "../ui/format";
import { IconButton } from "../ui/icon";
import { SettledText } from "../ui/parts";
import type { Playback } from "./playback";
import { corrected, placeWords } from "./words";

/** Lines are added to the page a block a task, and a block out of sight is not laid out. */
const BLOCK = 40;
/** A player rounds the time that it is sent to, which must not light the word before. */
const LEAD_SECONDS = 0.01;

interface Props {
  item: Item<Segment>;
  playback?: Playback;
}

const reachedIn = (list: { start: number }[], time: number): number =>
  list.findLastIndex(({ start }) => start <= time + LEAD_SECONDS);

export function Lines({ item, playback }: Props): VNode {
  const lines = item.lines.value;
  const [blocks, setBlocks] = useState(1);
  const needed = Math.ceil(lines.length / BLOCK);
  useEffect(() => {
    if (blocks < needed) setBlocks(blocks + 1);
  }, [blocks, needed]);
  const current = useComputed(() =>
    playback ? reachedIn(item.lines.value, playback.time.value) : -1,
  );
  const shared = { item, playback, current };
  return (
    <>
      {Array.from({ length: blocks }, (_, block) => block * BLOCK).map((first) => (
        <div key={first} class={first + BLOCK < lines.length ? "block" : undefined}>
          {lines.slice(first, first + BLOCK).map((line, at) => (
            <Line key={first + at} {...shared} line={line} index={first + at} />
          ))}
        </div>
      ))}
    </>
  );
}

interface LineProps extends Props {
  line: Segment;
  index: number;
  /** The index of the line that is being played. */
  current: ReadonlySignal<number>;
}

/** It reads signals, so it is drawn again only when they or its props change. */
function Line({ item, playback, line, index, current }: LineProps): VNode {
  const [element, isEditing] = [useRef<HTMLDivElement>(null), useSignal(false)];
  const lit = useComputed(() => {
    if (!playback || current.value !== index) return undefined;
    return reachedIn(item.lines.value[index]?.words ?? [], playback.time.value);
  }).value;
  const settled = useComputed(() =>
    item.storedPart(index, item.lines.value[index]?.text ?? ""),
  ).value;
  const isCurrent = lit !== undefined;
  useEffect(() => {
    if (isCurrent && playback?.isFollowed) element.current?.scrollIntoView({ block: "nearest" });
  }, [isCurrent]);

  function seek({ target }: MouseEvent): void {
    if (getSelection()?.isCollapsed === false) return;
    playback?.seek(Number((target as HTMLElement).dataset.start ?? line.start));
  }
  const isPlaying = isCurrent && playback?.isPlaying.value;
  function playOrPause(): void {
    if (!isPlaying) playback?.seek(line.start);
    if (isPlaying || !playback?.isPlaying.value) playback?.toggle();
  }
  function finish(text: string | undefined, keepsFocus: boolean): void {
    if (!isEditing.value) return;
    isEditing.value = false;
    if (text !== undefined && text !== line.text) item.replace(index, corrected(line, text));
    if (keepsFocus) element.current?.querySelector<HTMLElement>(".bare")?.focus();
  }
  const time = clock(line.start);
  return (
    <div ref={element} class={playback ? "line seekable" : "line"}>
      {playback ? (
        <button
          type="button"
          class="time"
          aria-label={`${isPlaying ? "Pause" : "Play from"} ${time}`}
          onClick={playOrPause}
        >
          {time}
        </button>
      ) : (
        <span class="time">{time}</span>
      )}
      {isEditing.value ? (
        <Editor text={line.text} onEnd={finish} />
      ) : (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the time's button is the keyboard's way
        <p
          dir="auto"
          class={playback && settled !== line.text ? "unsettled" : undefined}
          onClick={seek}
        >
          {playback ? withWords(line, lit) : <SettledText text={line.text} settled={settled} />}
        </p>
      )}
      <IconButton
        icon="edit"
        label={`Correct the line at ${time}`}
        onClick={() => (isEditing.value = true)}
      />
    </div>
  );
}

function withWords(line: Segment, lit: number | undefined): ComponentChildren {
  const placed = placeWords(line);
  const parts = placed.flatMap(({ word, from, to }, at) => [
    line.text.slice(placed[at - 1]?.to ?? 0, from),
    <span
      key={from}
      data-start={word.start}
      class={word === line.words?.[lit ?? -1] ? "lit" : undefined}
    >
      {line.text.slice(from, to)}
    </span>,
  ]);
  return [...parts, line.text.slice(placed.at(-1)?.to)];
}

interface EditorProps {
  text: string;
  /** It gets no text if the change is given up. */
  onEnd(text: string | undefined, keepsFocus: boolean): void;
}

function Editor({ text, onEnd }: EditorProps): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  // A page that is closed or reloaded sends no `blur`.
  useEffect(() => {
    const save = (): unknown => document.hidden && onEnd(field.current?.value, false);
    document.addEventListener("visibilitychange", save);
    return () => document.removeEventListener("visibilitychange", save);
  }, [onEnd]);
  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    onEnd(event.key === "Enter" ? field.current?.value : undefined, true);
  }
  return (
    <textarea
      ref={field}
      dir="auto"
      rows={3}
      aria-label="The line's text. Enter saves it, and Escape undoes the change."
      defaultValue={text}
      onKeyDown={onKeyDown}
      onBlur={(event) => onEnd(event.currentTarget.value, false)}
    />
  );
}
