import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { IconButton } from "../ui/icon";
import { attempt } from "../ui/problem";
import { addNote, deleteNote, notes, unsavedNotes } from "./notes";

const SHOWN_LENGTH = 300;
const NAME_LENGTH = 40;
const draft = signal("");

const isUnsaved = (id: string): boolean => unsavedNotes.value.some((note) => note.id === id);

export function NotesPanel(): VNode {
  function add(event: Event): void {
    event.preventDefault();
    attempt(async () => {
      await addNote(draft.value.trim());
      draft.value = "";
    });
  }
  const remove = (id: string): unknown => confirm("Delete this note?") && deleteNote(id);
  return (
    <details class="sheet notes">
      <summary>
        <strong>Notes</strong>{" "}
        <span class="faint">
          {notes.value.length > 0
            ? `${notes.value.length} to answer from`
            : "Add some to answer from"}
        </span>
      </summary>
      <form class="row" onSubmit={add}>
        <textarea
          class="grow"
          dir="auto"
          rows={2}
          aria-label="New note"
          placeholder="Type or paste a note"
          value={draft.value}
          onInput={(event) => (draft.value = event.currentTarget.value)}
        />
        <button type="submit" class="small" disabled={!draft.value.trim()}>
          Add note
        </button>
      </form>
      {notes.value.length > 0 && (
        <ul class="rows">
          {notes.value.toReversed().map(({ id, text }) => (
            <li key={id} class="row">
              <p class={isUnsaved(id) ? "grow excerpt unsettled" : "grow excerpt"} dir="auto">
                {text.slice(0, SHOWN_LENGTH)}
              </p>
              <IconButton
                icon="delete"
                label={`Delete the note ${text.slice(0, NAME_LENGTH)}`}
                onClick={() => remove(id)}
              />
            </li>
          ))}
        </ul>
      )}
    </details>
  );
}
