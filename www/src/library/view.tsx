import { effect, signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Entry, Note } from "../data/database";
import { entries } from "../data/entries";
import { deleteItem } from "../data/item";
import { viewState } from "../data/settings";
import { notes } from "../notes/notes";
import { confirmAndDeleteNote, NoteView, nameOf } from "../notes/view";
import { finding, linkTo, route } from "../route";
import { TranscriptView } from "../transcript/view";
import { announce } from "../ui/announcer";
import { clock, date, facts } from "../ui/format";
import { Icon, IconButton, type IconName } from "../ui/icon";
import { Empty, Heading } from "../ui/parts";
import { attempt } from "../ui/problem";
import { Backup } from "./backup";
import { RenameButton } from "./rename";
import { type Found, search } from "./search";

const KINDS: Record<Entry["kind"] | "note", { name: string; icon: IconName; path: string[] }> = {
  dictation: { name: "Dictation", icon: "microphone", path: ["library"] },
  file: { name: "File", icon: "file", path: ["library"] },
  chat: { name: "Chat", icon: "talk", path: ["talk"] },
  note: { name: "Note", icon: "note", path: ["library", "note"] },
};
/** More rows than this come on request. */
const PAGE = 100;

const query = viewState("library.query", "");
const shown = viewState("library.shown", PAGE);
/** Where the list was scrolled to, and the row that was opened from it. */
const place = viewState("library.place", { top: 0, id: "" });
/** It is absent until the first search has ended. */
const found = signal<Found[] | undefined>();

function keepSearching(): () => void {
  return effect(() => {
    if (!entries.value) return;
    const all = [...entries.value, ...notes.value.toReversed()];
    const aborter = new AbortController();
    if (!query.value.trim()) found.value = all.map((saved) => ({ saved }));
    else search(all, query.value, aborter.signal).then((it) => (found.value = it ?? found.value));
    return () => aborter.abort();
  });
}

export function LibraryView(): VNode {
  const [, id, noteId] = route.value;
  if (noteId) return <NoteView id={noteId} back="library" />;
  return id ? <TranscriptView id={id} back="library" /> : <Saved />;
}

function Saved(): VNode {
  const [field, list] = [useRef<HTMLInputElement>(null), found.value];
  const count = (entries.value?.length ?? 0) + notes.value.length;
  useEffect(keepSearching, []);
  useLayoutEffect(() => {
    const view = field.current?.closest(".view");
    if (!view || !list) return;
    const { top, id } = place.peek();
    view.scrollTop = top;
    document.getElementById(`saved-${id}`)?.focus({ preventScroll: true });
    const remember = (): void => {
      if (view.isConnected) place.value = { ...place.peek(), top: view.scrollTop };
    };
    place.value = { top, id: "" };
    view.addEventListener("scroll", remember, { passive: true });
    return () => view.removeEventListener("scroll", remember);
  }, [!list]);
  function onInput(event: Event): void {
    [query.value, shown.value] = [(event.currentTarget as HTMLInputElement).value, PAGE];
  }
  return (
    <>
      <Heading title="Library" lede="Transcripts, chats and notes, kept on this device." />
      <input
        ref={field}
        type="search"
        dir="auto"
        aria-label="Search"
        placeholder="Search everything"
        value={query.value}
        onInput={onInput}
      />
      {entries.value && <Backup isEmpty={count === 0} />}
      <p class="unseen" role="status">
        {query.value && list && `${list.length} found`}
      </p>
      {list?.length === 0 && (
        <Empty icon="library" title={count > 0 ? "Nothing matches" : "Nothing here yet"}>
          <p>
            {count > 0
              ? "Try fewer words, or a part of one."
              : "Whatever you dictate, transcribe or talk about is saved here."}
          </p>
        </Empty>
      )}
      {list && list.length > 0 && (
        <ul class="sheet rows" aria-label="Saved">
          {list.slice(0, shown.value).map((one) => (
            <Row key={one.saved.id} {...one} />
          ))}
        </ul>
      )}
      {list && list.length > shown.value && (
        <button type="button" onClick={() => (shown.value += PAGE)}>
          Show more
        </button>
      )}
    </>
  );
}

async function confirmAndDelete(saved: Entry | Note): Promise<void> {
  if (!("kind" in saved)) return confirmAndDeleteNote(saved);
  if (!confirm(`Delete “${saved.title}”? This cannot be undone.`)) return;
  await deleteItem(saved.id);
  announce("Deleted");
}

function Row({ saved, excerpt }: Found): VNode {
  const entry = "kind" in saved ? saved : undefined;
  const title = "kind" in saved ? saved.title : nameOf(saved);
  const { name, icon, path } = KINDS[entry?.kind ?? "note"];
  const about =
    entry &&
    facts(
      date(entry.createdAt),
      entry.duration > 0 && clock(entry.duration),
      !entry.isComplete && "unfinished",
    );
  return (
    <li class="row entry">
      <Icon name={icon} />
      <a
        id={`saved-${saved.id}`}
        class="grow saved"
        href={finding(linkTo(...path, saved.id), excerpt?.[1])}
        onClick={() => (place.value = { ...place.value, id: saved.id })}
      >
        <strong class="name" dir="auto">
          {title}
        </strong>
        <p class="faint">{facts(name, about)}</p>
        {excerpt && (
          <p class="excerpt" dir="auto">
            {excerpt[0]}
            <mark>{excerpt[1]}</mark>
            {excerpt[2]}
          </p>
        )}
      </a>
      <div class="row tools">
        {entry && <RenameButton entry={entry} />}
        <IconButton
          icon="delete"
          label={`Delete ${title}`}
          onClick={() => attempt(() => confirmAndDelete(saved))}
        />
      </div>
    </li>
  );
}
