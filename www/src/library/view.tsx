import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Entry } from "../data/database";
import { deleteItem } from "../data/item";
import { listEntries } from "../data/records";
import { linkTo, route } from "../route";
import { notes } from "../talk/notes";
import { TranscriptView } from "../transcript/view";
import { announce } from "../ui/announcer";
import { clock, date, facts } from "../ui/format";
import { Icon, IconButton, type IconName } from "../ui/icon";
import { Empty, Heading } from "../ui/parts";
import { attempt } from "../ui/problem";
import { Backup, imports } from "./backup";
import { type Found, Searcher } from "./search";

const KINDS: Record<Entry["kind"], { name: string; icon: IconName; view: string }> = {
  dictation: { name: "Dictation", icon: "microphone", view: "library" },
  file: { name: "File", icon: "file", view: "library" },
  chat: { name: "Chat", icon: "talk", view: "talk" },
};
/** More rows than this come on request. */
const PAGE = 100;

export function LibraryView(): VNode {
  const [, id] = route.value;
  return id ? <TranscriptView key={id} id={id} back="library" /> : <Saved />;
}

/** It is absent until the first search has ended. */
function useFound(entries: Entry[] | undefined, query: string): Found[] | undefined {
  const [found, setFound] = useState<Found[]>();
  const searcher = useMemo(() => new Searcher(), []);
  useEffect(() => {
    if (!entries || !query.trim()) return setFound(entries?.map((entry) => ({ entry })));
    const aborter = new AbortController();
    searcher.find(entries, query, aborter.signal).then((all) => all && setFound(all));
    return () => aborter.abort();
  }, [entries, query]);
  return found;
}

function Saved(): VNode {
  const [[entries, setEntries], [query, setQuery]] = [useState<Entry[]>(), useState("")];
  const [[shown, setShown], field] = [useState(PAGE), useRef<HTMLInputElement>(null)];
  const found = useFound(entries, query);
  useEffect(() => void listEntries().then(setEntries), [imports.value]);
  async function remove({ id, title }: Entry): Promise<void> {
    if (!confirm(`Delete “${title}”? This cannot be undone.`)) return;
    await deleteItem(id);
    setEntries(await listEntries());
    announce("Deleted");
    field.current?.focus();
  }
  return (
    <>
      <Heading title="Library" lede="Transcripts and chats, kept on this device." />
      {entries && <Backup isEmpty={entries.length + notes.value.length === 0} />}
      <input
        ref={field}
        type="search"
        aria-label="Search"
        placeholder="Search everything"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      <p class="unseen" role="status">
        {query && found && `${found.length} found`}
      </p>
      {found?.length === 0 && (
        <Empty icon="library" title={entries?.length ? "Nothing matches" : "Nothing here yet"}>
          <p>
            {entries?.length
              ? "Try fewer words, or a part of one."
              : "Whatever you dictate, transcribe or talk about is saved here."}
          </p>
        </Empty>
      )}
      {found && found.length > 0 && (
        <ul class="sheet rows" aria-label="Saved">
          {found.slice(0, shown).map((one) => (
            <Row key={one.entry.id} {...one} onDelete={() => attempt(() => remove(one.entry))} />
          ))}
        </ul>
      )}
      {found && found.length > shown && (
        <button type="button" onClick={() => setShown(shown + PAGE)}>
          Show more
        </button>
      )}
    </>
  );
}

function Row({ entry, excerpt, onDelete }: Found & { onDelete(): void }): VNode {
  const { id, kind, title, createdAt, duration, isComplete } = entry;
  const { name, icon, view } = KINDS[kind];
  return (
    <li class="row">
      <Icon name={icon} />
      <a class="grow saved" href={linkTo(view, id)}>
        <strong dir="auto">{title}</strong>
        <p class="faint">
          {facts(
            name,
            date(createdAt),
            duration > 0 && clock(duration),
            !isComplete && "unfinished",
          )}
        </p>
        {excerpt && (
          <p class="excerpt" dir="auto">
            {excerpt[0]}
            <mark>{excerpt[1]}</mark>
            {excerpt[2]}
          </p>
        )}
      </a>
      <IconButton icon="delete" label={`Delete ${title}`} onClick={onDelete} />
    </li>
  );
}
