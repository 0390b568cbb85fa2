// Brings an item's records up to date, and knows which of its text has been committed.

import { signal } from "@preact/signals";
import { write } from "./access";
import type { Database, Entry, Line } from "./database";
import { publish } from "./entries";
import { deleteRecords, type LineChanges, type Records, writeRecords } from "./records";

export class Writer {
  readonly #id: string;
  /** Gives `undefined` while the item should have no records. */
  readonly #entry: () => Entry | undefined;
  /** A line stays here until its transaction commits, so each write makes up for any that failed. */
  readonly #pending: LineChanges = new Map();
  /** The entry's fields that have changed since the last commit. Other tabs take only these. */
  readonly #details: Partial<Entry> = {};
  /** The text of each committed line, by its order. The wrapper is replaced at each change. */
  readonly #committed = signal({ texts: new Map<number, string>() });
  /** Changes are counted, to tell whether the last commit had them all. */
  #changes = 0;
  #committedChanges = 0;
  #writing: Promise<void> | undefined;
  #isQueued = false;

  constructor(id: string, entry: () => Entry | undefined) {
    this.#id = id;
    this.#entry = entry;
  }

  /** The number of changes so far, or `undefined` while storage lacks one. */
  get revision(): number | undefined {
    return this.#changes === this.#committedChanges ? this.#changes : undefined;
  }

  /** A view that calls this is drawn again after each commit. */
  committedText(order: number): string {
    return this.#committed.value.texts.get(order) ?? "";
  }

  /** Takes what has been read from storage. */
  load({ lines, orders }: Records): void {
    const texts = new Map(orders.map((order, at) => [order, lines[at]?.text ?? ""]));
    this.#committed.value = { texts };
  }

  /** Puts a line, or its deletion, into the next write. */
  stage(order: number, line: Line | undefined): void {
    this.#pending.set(order, line);
  }

  stageDetails(details: Partial<Entry>): void {
    Object.assign(this.#details, details);
  }

  /** Starts a transaction before the page is next drawn, or closed. */
  save(): void {
    this.#changes++;
    this.#isQueued = false;
    const writing = write(`item-${this.#id}`, (db) => this.#commit(db)).then(() => {
      if (this.#writing !== writing) return;
      this.#writing = undefined;
      if (this.#isQueued) this.save();
    });
    this.#writing = writing;
  }

  /** For changes that come faster than commits: those made during one write share the next. */
  saveSoon(): void {
    if (this.#writing) this.#isQueued = true;
    else this.save();
  }

  /** Resolves once each change has been committed, or has failed and waits for its retry. */
  async idle(): Promise<void> {
    while (this.#writing) await this.#writing;
  }

  async #commit(db: Database): Promise<void> {
    const [entry, lines, changes] = [this.#entry(), new Map(this.#pending), this.#changes];
    const details = { ...this.#details };
    await (entry ? writeRecords(db, entry, lines) : deleteRecords(db, this.#id));
    const { texts } = this.#committed.peek();
    for (const [order, line] of lines) {
      if (this.#pending.get(order) === line) this.#pending.delete(order);
      texts.set(order, line?.text ?? "");
    }
    for (const field of Object.keys(details) as (keyof Entry)[]) {
      if (this.#details[field] === details[field]) delete this.#details[field];
    }
    this.#committed.value = { texts };
    this.#committedChanges = changes;
    publish({ id: this.#id, entry, details });
  }
}
