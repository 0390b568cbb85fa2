import type { VNode } from "preact";
import { viewState } from "../data/settings";
import { linkTo } from "../route";
import { IconButton } from "../ui/icon";
import { attempt } from "../ui/problem";
import { isUnsaved, notes, saveNote } from "./notes";
import { prepareNotesAhead } from "./passages";
import { confirmAndDeleteNote, nameOf } from "./view";

const SHOWN_LENGTH = 300;
const draft = viewState("notes.draft", "");
const isOpen = viewState("notes.isOpen", false);

export function NotesPanel(): VNode {
  function add(event: Event): void {
    event.preventDefault();
    attempt(() => {
      saveNote(draft.value.trim());
      draft.value = "";
      prepareNotesAhead();
    });
  }
  return (
    <details
      class="sheet notes"
      open={isOpen.value}
      onToggle={(event) => (isOpen.value = event.currentTarget.open)}
    >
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
          {notes.value.toReversed().map((note) => (
            <li key={note.id} class="row">
              <p class={isUnsaved(note.id) ? "grow excerpt unsettled" : "grow excerpt"} dir="auto">
                {note.text.slice(0, SHOWN_LENGTH)}
              </p>
              <a class="button small" href={linkTo("talk", "note", note.id)}>
                Open<span class="unseen"> the note {nameOf(note)}</span>
              </a>
              <IconButton
                icon="delete"
                label={`Delete the note ${nameOf(note)}`}
                onClick={() => attempt(() => confirmAndDeleteNote(note))}
              />
            </li>
          ))}
        </ul>
      )}
    </details>
  );
}
