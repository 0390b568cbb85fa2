// The editor's keyboard shortcuts, and their list.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Dialog } from "../ui/dialog";
import { Trouble } from "../ui/explain";
import { attempt } from "../ui/problem";
import type { Editor } from "./editor";
import { historyOf } from "./history";

const MOD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";
const NAMES: Record<string, string> = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
};

const focus = (id: string): void =>
  document.getElementById(id)?.focus({ preventScroll: id === "transcript" });

function find({ finder }: Editor): void {
  finder.isOpen.value = true;
  focus("find");
}

const SHORTCUTS: [keys: string[], does: string, act: (editor: Editor) => unknown][] = [
  [["Space"], "Play or pause", (it) => it.playback.toggle()],
  [["←"], "Back 5 seconds", (it) => it.skip(-5)],
  [["→"], "On 5 seconds", (it) => it.skip(5)],
  [["Shift+←"], "Back a minute", (it) => it.skip(-60)],
  [["Shift+→"], "On a minute", (it) => it.skip(60)],
  [["↑"], "The line before", (it) => it.stepLine(-1)],
  [["↓"], "The next line", (it) => it.stepLine(1)],
  [["G"], "Go to a time", (it) => (it.dialog.value = "go to")],
  [["N"], "The next doubtful word", (it) => it.nextDoubt()],
  [["Enter", "E"], "Correct this line", (it) => it.correct()],
  [[`${MOD}+Z`], "Undo", (it) => historyOf(it.item).undo()],
  [[`${MOD}+Shift+Z`, `${MOD}+Y`], "Redo", (it) => historyOf(it.item).redo()],
  [["F", `${MOD}+F`], "Find and replace", find],
  [["X"], "Go to the export buttons", () => focus("export")],
  [["?"], "This list", (it) => (it.dialog.value = "keys")],
];

function nameOf({ key, code, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  // On a Greek or Cyrillic keyboard, a letter goes by its place.
  const typed = /^(?!\p{sc=Latin})\p{L}$/u.test(key) ? code.replace("Key", "") : key;
  const name = NAMES[typed] ?? (typed.length === 1 ? typed.toUpperCase() : typed);
  const held = [(ctrlKey || metaKey) && MOD, altKey && "Alt", shiftKey && name !== "?" && "Shift"];
  return [...held.filter(Boolean), name].join("+");
}

/** A field keeps its keys. So does a button that was reached by keyboard, for Space and Enter. */
function isTaken(target: Element, name: string, clicked: Element | null): boolean {
  if (target.closest("dialog")) return true;
  if (name === `${MOD}+F`) return false;
  if (target.matches("textarea, input:not([type=range], [type=checkbox])")) return true;
  if (target.matches("select")) return target !== clicked || name !== "Space";
  const isControl = target.matches("a, button, summary, [type=checkbox]");
  return isControl && target !== clicked && (name === "Space" || name === "Enter");
}

export function useShortcuts(editor: Editor): void {
  useEffect(() => {
    const closed = new AbortController();
    const { signal } = closed;
    let clicked: Element | null = null;
    function onKeyDown(event: KeyboardEvent): void {
      const [name, target] = [nameOf(event), event.target as Element];
      if (event.key === "Tab") clicked = null;
      const act = SHORTCUTS.find(([keys]) => keys.includes(name))?.[2];
      if (!act || event.defaultPrevented || isTaken(target, name, clicked)) return;
      event.preventDefault();
      if (event.repeat && (name === "Space" || name === "Enter")) return;
      // A key that moves about leaves the button, so that Space and Enter then act on the transcript.
      if (target.matches("a, button, summary")) focus("transcript");
      clicked = null;
      attempt(() => act(editor));
    }
    function onPointerDown({ target }: Event): void {
      const control = (target as Element).closest("a, button, summary, select, label");
      clicked = control instanceof HTMLLabelElement ? control.control : control;
    }
    addEventListener("keydown", onKeyDown, { signal });
    addEventListener("pointerdown", onPointerDown, { signal });
    return () => closed.abort();
  }, [editor]);
}

/** "3:30", "1:02:05", "3.30", or a number of minutes. */
function secondsOf(typed: string): number {
  const parts = typed.trim().split(/\s*[:.,\s]\s*/);
  if (parts.length > 3 || !parts.every((part) => /^\d+$/.test(part))) {
    throw new Trouble("That is not a time", "Type minutes and seconds, such as 3:30.");
  }
  if (parts.length === 1) parts.push("0");
  return parts.reduce((sum, part) => 60 * sum + Number(part), 0);
}

export function EditorDialogs({ editor }: { editor: Editor }): VNode | null {
  function onClose(): void {
    editor.dialog.value = undefined;
    focus("transcript");
  }
  if (editor.dialog.value === "go to") {
    const go = (fields: FormData): void => editor.goTo(secondsOf(String(fields.get("time"))));
    return (
      <Dialog title="Go to a time" action="Go" onSubmit={go} onClose={onClose}>
        <input name="time" aria-label="Minutes and seconds" placeholder="3:30" autoComplete="off" />
      </Dialog>
    );
  }
  if (editor.dialog.value !== "keys") return null;
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl class="keys">
        {SHORTCUTS.map(([keys, does]) => (
          <div key={does}>
            <dt>{does}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
