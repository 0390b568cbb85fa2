// Changes to a transcript, which can be undone until the page is closed.

import { signal } from "@preact/signals";
import type { Entry, Spoken } from "../data/database";
import type { Item } from "../data/item";
import { Trouble } from "../ui/explain";

/** By their orders. `undefined` is no line. */
export type Lines = Map<number, Spoken | undefined>;

interface State {
  lines: Lines;
  details: Partial<Entry>;
}

interface Step {
  from: State;
  to: State;
}

const histories = new WeakMap<Item<Spoken>, History>();

export function historyOf(item: Item<Spoken>): History {
  const history = histories.get(item) ?? new History(item);
  histories.set(item, history);
  return history;
}

class History {
  readonly #item: Item<Spoken>;
  readonly #done = signal<Step[]>([]);
  readonly #undone = signal<Step[]>([]);

  constructor(item: Item<Spoken>) {
    this.#item = item;
  }

  get canUndo(): boolean {
    return this.#done.value.length > 0;
  }

  get canRedo(): boolean {
    return this.#undone.value.length > 0;
  }

  /** All of it is one step. */
  change(lines: Lines, details: Partial<Entry> = {}): void {
    const entry = this.#item.entry.peek();
    const fields = Object.keys(details) as (keyof Entry)[];
    const from = {
      lines: new Map([...lines.keys()].map((order) => [order, this.#item.lineAt(order)])),
      details: Object.fromEntries(fields.map((field) => [field, entry[field]])),
    };
    this.#item.change(lines, details);
    this.#done.value = [...this.#done.value, { from, to: { lines, details } }];
    this.#undone.value = [];
  }

  undo(): void {
    const step = this.#done.value.at(-1);
    if (!step) return;
    this.#move(step.to, step.from);
    this.#done.value = this.#done.value.slice(0, -1);
    this.#undone.value = [...this.#undone.value, step];
  }

  redo(): void {
    const step = this.#undone.value.at(-1);
    if (!step) return;
    this.#move(step.from, step.to);
    this.#undone.value = this.#undone.value.slice(0, -1);
    this.#done.value = [...this.#done.value, step];
  }

  #move(from: State, to: State): void {
    if ([...from.lines].some(([order, line]) => this.#item.lineAt(order)?.text !== line?.text)) {
      [this.#done.value, this.#undone.value] = [[], []];
      throw new Trouble("Nothing was changed", "That text has since been edited in another tab.");
    }
    this.#item.change(to.lines, to.details);
  }
}
