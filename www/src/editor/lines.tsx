// A transcript's lines, which can be corrected, and follow and steer an editor's playback.

import { useComputed } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Gap } from "sotto";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import type { Range } from "../text/fold";
import { GapLine } from "../transcript/gaps";
import { clock } from "../ui/format";
import { IconButton } from "../ui/icon";
import { marked } from "../ui/marked";
import { SettledText } from "../ui/parts";
import { beginCorrection, CorrectionForm, correction } from "./correction";
import { type Editor, reachedIn } from "./editor";
import { DOUBTFUL, placeWords } from "./words";

/** Lines are added to the page a block a task, and a block out of sight is not laid out. */
const BLOCK = 40;

interface Props {
  item: Item<Spoken>;
  editor?: Editor;
}

export function Lines({ item, editor }: Props): VNode {
  const [lines, gaps] = [item.lines.value, useComputed(() => item.entry.value.gaps).value];
  const [blocks, setBlocks] = useState(1);
  const needed = Math.ceil(lines.length / BLOCK);
  useEffect(() => {
    if (blocks < needed) setBlocks(blocks + 1);
  }, [blocks, needed]);
  const gapsAfter = useMemo(
    () => Map.groupBy(gaps ?? [], ({ start, end }) => reachedIn(lines, (start + end) / 2)),
    [gaps, lines],
  );
  const gapLines = (index: number): VNode[] | undefined =>
    gapsAfter
      .get(index)
      ?.map((gap: Gap) => <GapLine key={`${gap.reason}${gap.start}`} gap={gap} />);
  return (
    <>
      {gapLines(-1)}
      {Array.from({ length: blocks }, (_, block) => block * BLOCK).map((first) => (
        <div key={first} class={first + BLOCK < lines.length ? "block" : undefined}>
          {lines
            .slice(first, first + BLOCK)
            .flatMap((line, at) => [
              <Line key={first + at} item={item} editor={editor} line={line} index={first + at} />,
              ...(gapLines(first + at) ?? []),
            ])}
        </div>
      ))}
    </>
  );
}

interface LineProps extends Props {
  line: Spoken;
  index: number;
}

/** It reads signals, so it is drawn again only when they or its props change. */
function Line({ item, editor, line, index }: LineProps): VNode {
  const [element, playback] = [useRef<HTMLDivElement>(null), editor?.playback];
  const lit = useComputed(() => {
    if (editor?.current.value !== index) return undefined;
    const { time, seeks } = editor.playback;
    const hasBegun = time.value > 0 || seeks.value > 0;
    return hasBegun ? reachedIn(item.lines.value[index]?.words ?? [], time.value) : -1;
  }).value;
  const settled = useComputed(() =>
    item.storedPart(index, item.lines.value[index]?.text ?? ""),
  ).value;
  const open = useComputed(() => {
    const open = item.lines.value && correction.value;
    return open?.item === item && open.order === item.orders[index] ? open : undefined;
  }).value;
  const ranges = useComputed(() => editor?.finder.ranges.value.get(index)).value;
  const found = ranges && editor?.finder.current.value?.find((part) => part.index === index)?.range;

  const isCurrent = lit !== undefined;
  const isPlaying = isCurrent && playback?.isPlaying.value;
  const seeks = isCurrent && playback?.isFollowed.value ? playback.seeks.value : undefined;
  useEffect(() => {
    const hasMoved = seeks !== undefined && (seeks > 0 || isPlaying);
    const shown = element.current?.querySelector(".lit") ?? element.current;
    if (hasMoved && !correction.peek()) shown?.scrollIntoView({ block: "nearest" });
  }, [seeks, isPlaying && lit]);

  function seek({ target }: MouseEvent): void {
    if (getSelection()?.isCollapsed === false) return;
    const word = (target as Element).closest<HTMLElement>("[data-start]");
    playback?.seek(Math.max(line.start, Number(word?.dataset.start ?? 0)));
  }
  function playFromHere(): void {
    playback?.seek(line.start);
    playback?.play();
  }
  const correct = (): void =>
    editor ? editor.correct(index) : beginCorrection(item, item.orders[index] as number);
  function keepFocus(): void {
    const transcript = element.current?.closest<HTMLElement>("#transcript");
    (transcript ?? element.current?.querySelector<HTMLElement>(".bare"))?.focus({
      preventScroll: true,
    });
  }
  const time = clock(line.start);
  // Tab stops at the current line only. The arrow keys reach the others.
  const tabIndex = editor && !isCurrent ? -1 : undefined;
  return (
    <div ref={element} class={`line ${editor ? "seekable" : ""} ${isCurrent ? "here" : ""}`}>
      {playback?.state.value === "ready" ? (
        <button
          type="button"
          class="time"
          tabIndex={tabIndex}
          aria-label={`Play from ${time}`}
          onClick={playFromHere}
        >
          {time}
        </button>
      ) : (
        <span class="time">{time}</span>
      )}
      {open ? (
        <CorrectionForm open={open} onLeave={keepFocus} />
      ) : (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the editor's shortcuts are the keyboard's way
        <p dir="auto" onClick={seek}>
          {settled === line.text ? (
            withWords(line, lit, ranges, found)
          ) : (
            <SettledText text={line.text} settled={settled} />
          )}
        </p>
      )}
      <IconButton
        icon="edit"
        label={`Correct the line at ${time}`}
        tabIndex={tabIndex}
        onClick={correct}
      />
    </div>
  );
}

function withWords(line: Spoken, lit = -1, ranges?: Range[], found?: Range): ComponentChildren {
  const placed = placeWords(line);
  const part = (from = 0, to = line.text.length): ComponentChildren =>
    marked(line.text, ranges, found, [from, to]);
  const parts = placed.flatMap(({ word, from, to }, at) => {
    const isDoubtful = word.probability < DOUBTFUL;
    const classes = [word === line.words?.[lit] && "lit", isDoubtful && "doubtful"];
    return [
      part(placed[at - 1]?.to, from),
      <span
        key={from}
        data-start={word.start}
        class={classes.filter(Boolean).join(" ") || undefined}
        title={isDoubtful ? "Sotto is unsure of this word" : undefined}
      >
        {part(from, to)}
      </span>,
    ];
  });
  return [...parts, part(placed.at(-1)?.to)];
}
