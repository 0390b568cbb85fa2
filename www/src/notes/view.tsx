// One note, to read in full and to edit.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Note } from "../data/database";
import { setting } from "../data/settings";
import { linkTo, sought } from "../route";
import { findIn, rangesByLine } from "../text/find";
import { announce } from "../ui/announcer";
import { marked, showFirstMark } from "../ui/marked";
import { CopyButton, Heading, Missing } from "../ui/parts";
import { attempt } from "../ui/problem";
import { deleteNote, isUnsaved, notes, notesRead, saveNote } from "./notes";
import { prepareNotesAhead } from "./passages";

const NAME_LENGTH = 60;

/** The text of each note that is being edited, by its id. */
const drafts = setting<Record<string, string | undefined>>("noteDrafts", {});

function setDraft(id: string, text: string | undefined): void {
  drafts.value = { ...drafts.value, [id]: text };
}

/** A note goes by the start of its first line. */
export function nameOf({ text }: Note): string {
  const [first = ""] = text.trim().split("\n", 1);
  const letters = [...first.slice(0, 4 * NAME_LENGTH).replace(/^#+\s+/, "")];
  return letters.slice(0, NAME_LENGTH).join("") + (letters.length > NAME_LENGTH ? "…" : "");
}

export async function confirmAndDeleteNote(note: Note): Promise<void> {
  if (!confirm(`Delete the note “${nameOf(note)}”? This cannot be undone.`)) return;
  await deleteNote(note.id);
  setDraft(note.id, undefined);
  announce("Deleted");
}

export function NoteView({ id, back }: { id: string; back: "library" | "talk" }): VNode {
  const [isRead, setRead] = useState(false);
  useEffect(() => void notesRead.then(() => setRead(true)), []);
  const [note, draft] = [notes.value.find((note) => note.id === id), drafts.value[id]];
  return (
    <>
      <a class="back" href={linkTo(back)}>
        Back to {back === "library" ? "the library" : "Talk"}
      </a>
      {draft !== undefined ? (
        <Editing id={id} draft={draft} />
      ) : note ? (
        <Reading note={note} />
      ) : (
        isRead && <Missing title="Note" icon="note" />
      )}
    </>
  );
}

function Reading({ note }: { note: Note }): VNode {
  useEffect(showFirstMark, []);
  const ranges = rangesByLine(findIn([note], sought.value)).get(0);
  return (
    <>
      <Heading title="Note" lede="Talk answers from it.">
        <CopyButton text={() => note.text} />
        <button type="button" class="small" onClick={() => setDraft(note.id, note.text)}>
          Edit
        </button>
      </Heading>
      <p class={`sheet padded prose ${isUnsaved(note.id) ? "unsettled" : ""}`} dir="auto">
        {marked(note.text, ranges)}
      </p>
    </>
  );
}

function Editing({ id, draft }: { id: string; draft: string }): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  function save(): void {
    saveNote(draft.trim(), id);
    setDraft(id, undefined);
    prepareNotesAhead();
  }
  return (
    <>
      <Heading title="Note" />
      <textarea
        ref={field}
        class="prose fill"
        dir="auto"
        aria-label="The note's text"
        value={draft}
        onInput={(event) => setDraft(id, event.currentTarget.value)}
      />
      <div class="row docked">
        <button
          type="button"
          class="primary"
          disabled={!draft.trim()}
          onClick={() => attempt(save)}
        >
          Save
        </button>
        <button type="button" onClick={() => setDraft(id, undefined)}>
          Cancel
        </button>
      </div>
    </>
  );
}
