// What stays in sight above a transcript: the player, undo, and find and replace.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { announce } from "../ui/announcer";
import { IconButton } from "../ui/icon";
import { Checkbox } from "../ui/parts";
import { attempt } from "../ui/problem";
import type { Editor } from "./editor";
import type { Finder } from "./finder";
import { historyOf } from "./history";
import { Player } from "./player";

export function Toolbar({ editor }: { editor: Editor }): VNode {
  const [{ item, playback, finder }, bar] = [editor, useRef<HTMLDivElement>(null)];
  const { duration, waveform } = item.entry.value;
  const canPlay = playback.state.value === "ready";
  useLayoutEffect(() => {
    const [element, view] = [bar.current as HTMLElement, bar.current?.parentElement as HTMLElement];
    // Whatever is scrolled into sight must come to rest below the bar.
    const measure = (): void => view.style.setProperty("--bar", `${element.offsetHeight}px`);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    const [view, closed] = [bar.current?.parentElement as HTMLElement, new AbortController()];
    const options = { passive: true, signal: closed.signal };
    function leave(): void {
      if (playback.isPlaying.peek()) playback.isFollowed.value = false;
    }
    const isOnBar = ({ target }: Event): boolean => bar.current?.contains(target as Node) ?? false;
    view.addEventListener("wheel", leave, options);
    view.addEventListener("touchmove", (event) => isOnBar(event) || leave(), options);
    view.addEventListener("keydown", ({ key }) => key.startsWith("Page") && leave(), options);
    // A press on the scroll bar.
    view.addEventListener("pointerdown", ({ target }) => target === view && leave(), options);
    return () => closed.abort();
  }, [playback]);
  return (
    <div ref={bar} class="sheet stack toolbar">
      {canPlay && <Player playback={playback} duration={duration} waveform={waveform} />}
      <div class="row tools">
        <UndoButtons item={item} />
        <IconButton
          icon="search"
          label="Find and replace"
          onClick={() => (finder.isOpen.value = true)}
        />
        <span class="with-keyboard">
          <IconButton icon="keyboard" label="Keys" onClick={() => (editor.dialog.value = "keys")} />
        </span>
        {canPlay && <Checkbox class="last" label="Follow" choice={playback.isFollowed} />}
      </div>
      {finder.isOpen.value && <FindBar finder={finder} />}
    </div>
  );
}

export function UndoButtons({ item }: { item: Item<Spoken> }): VNode {
  const history = historyOf(item);
  const [undo, redo] = [() => history.undo(), () => history.redo()];
  return (
    <>
      <IconButton
        icon="undo"
        label="Undo"
        disabled={!history.canUndo}
        onClick={() => attempt(undo)}
      />
      <IconButton
        icon="redo"
        label="Redo"
        disabled={!history.canRedo}
        onClick={() => attempt(redo)}
      />
    </>
  );
}

function FindBar({ finder }: { finder: Finder }): VNode {
  const [field, isReplacing] = [useRef<HTMLInputElement>(null), useSignal(false)];
  const [replacement, replaced] = [useSignal(""), useSignal<number | undefined>(undefined)];
  // It opens with a query for a result from the library, which is to be read first.
  useLayoutEffect(() => void (finder.query.peek() || field.current?.focus()), []);
  const { length } = finder.matches.value;
  const count = length > 0 ? `${finder.at.value + 1} of ${length}` : "None";
  function close(): void {
    [finder.isOpen.value, finder.query.value] = [false, ""];
    document.getElementById("transcript")?.focus({ preventScroll: true });
  }
  function keys(onEnter: (event: KeyboardEvent) => void): (event: KeyboardEvent) => void {
    return (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Enter") onEnter(event);
      else close();
    };
  }
  function replaceAll(): void {
    replaced.value = finder.replaceAll(replacement.value);
    announce(`${replaced.value} replaced`);
  }
  return (
    <search class="stack">
      <div class="row tools">
        <input
          ref={field}
          id="find"
          class="grow"
          dir="auto"
          aria-label="Find"
          placeholder="Find"
          autoComplete="off"
          value={finder.query.value}
          onFocus={(event) => event.currentTarget.select()}
          onInput={(event) => {
            replaced.value = undefined;
            finder.find(event.currentTarget.value);
          }}
          onKeyDown={keys(({ shiftKey }) => finder.step(shiftKey ? -1 : 1))}
        />
        <span class="faint figures unbroken count" role="status">
          {finder.query.value.trim() && count}
        </span>
        <IconButton
          icon="up"
          label="Previous match"
          disabled={!length}
          onClick={() => finder.step(-1)}
        />
        <IconButton
          icon="down"
          label="Next match"
          disabled={!length}
          onClick={() => finder.step(1)}
        />
        <IconButton icon="close" label="Close the search" onClick={close} />
      </div>
      <div class="row wrap options">
        <Checkbox label="Replace" choice={isReplacing} />
        <Checkbox label="Whole words" choice={finder.isWholeWords} />
        <Checkbox label="Match case" choice={finder.isExact} />
      </div>
      {isReplacing.value && (
        <div class="row wrap">
          <input
            class="grow replacement"
            dir="auto"
            aria-label="Replace with"
            placeholder="Replace with"
            autoComplete="off"
            value={replacement.value}
            onInput={(event) => (replacement.value = event.currentTarget.value)}
            onKeyDown={keys(() => finder.replace(replacement.value))}
          />
          <button
            type="button"
            class="small"
            disabled={!length}
            onClick={() => finder.replace(replacement.value)}
          >
            Replace
          </button>
          <button type="button" class="small" disabled={!length} onClick={replaceAll}>
            <span class="unseen">Replace </span>All
          </button>
          {replaced.value !== undefined && <span class="faint">{replaced.value} replaced</span>}
        </div>
      )}
    </search>
  );
}
