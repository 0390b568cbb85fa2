// A transcript or a chat in memory. Each change is saved, and views ask what has been.

import { type Signal, signal } from "@preact/signals";
import { read, writeOnce } from "./access";
import { database, type Entry, type Line, newId } from "./database";
import { deleteRecords, type Records, readRecords } from "./records";
import { Writer } from "./writer";

const TITLE_LENGTH = 60;
/** Larger audio plays until the page is closed, and is not copied into storage. */
export const LARGEST_KEPT_AUDIO = 500e6;

/** The items of this visit, so that every view shows the same one. */
const opened = new Map<string, Item<Line>>();

/** Other tabs are told the id of each item that changes. */
const changes = new BroadcastChannel("sotto-app-items");
const REFRESH_MS = 500;
changes.onmessage = ({ data }: MessageEvent<string>) => opened.get(data)?.refreshSoon();

const lockOf = (id: string): string => `sotto-app-item-${id}`;

export class Item<Row extends Line> {
  readonly entry: Signal<Entry>;
  readonly lines = signal<Row[]>([]);
  /** Lines are still being added, in this tab. */
  readonly isBusy = signal(false);
  readonly isDeleted = signal(false);
  readonly #writer: Writer;
  #orders: number[] = [];
  #draft: { line: Row; order: number } | undefined;
  #audio: File | undefined;
  #isAudioKept = false;
  #refresh: ReturnType<typeof setTimeout> | undefined;

  private constructor(entry: Entry) {
    this.entry = signal(entry);
    this.#writer = new Writer(
      entry.id,
      () => (this.#hasText && !this.isDeleted.peek() ? this.entry.peek() : undefined),
      () => changes.postMessage(entry.id),
    );
    opened.set(entry.id, this);
  }

  /** It is stored with its first text. */
  static create<Row extends Line>(kind: Entry["kind"], audio?: File): Item<Row> {
    const [id, title, createdAt] = [newId(), audio?.name ?? "", Date.now()];
    const entry = { id, kind, title, createdAt, duration: 0, language: "und" };
    const item = new Item<Row>({ ...entry, isComplete: kind === "chat" });
    item.#audio = audio;
    return item;
  }

  static async open<Row extends Line>(id: string): Promise<Item<Row> | undefined> {
    const records = opened.has(id) ? undefined : await read((db) => readRecords(db, id));
    if (records && !opened.has(id)) new Item(records.entry).#load(records);
    return opened.get(id) as Item<Row> | undefined;
  }

  get id(): string {
    return this.entry.peek().id;
  }

  get #hasText(): boolean {
    return this.#orders.length > 0 || this.#draft !== undefined;
  }

  /**
   * The start of `text` that storage has in the line at `index`. Only that may be drawn as settled.
   * The draft comes after the last line.
   */
  storedPart(index: number, text: string): string {
    const stored = this.#writer.committedText(this.#orders[index] ?? this.#draft?.order ?? NaN);
    if (stored.startsWith(text)) return text;
    return text.startsWith(stored) ? stored : "";
  }

  /** The line takes the draft's place. */
  add(line: Row, details: Partial<Entry> = {}): void {
    const order = this.#draft?.order ?? this.#nextOrder();
    this.#draft = undefined;
    this.#stageNext(order, line, details);
    this.#orders.push(order);
    this.lines.value = [...this.lines.peek(), line];
    this.#writer.save();
  }

  /**
   * Stores the line that is still growing, or with `undefined` withdraws it. It is stored as any
   * other, so that after a reload it is the last line.
   */
  setDraft(line: Row | undefined, details: Partial<Entry> = {}): void {
    if (line?.text === this.#draft?.line.text) return;
    const order = this.#draft?.order ?? this.#nextOrder();
    this.#draft = line && { line, order };
    this.#stageNext(order, line, details);
    this.#writer.saveSoon();
  }

  replace(index: number, line: Row): void {
    const order = this.#orders[index];
    if (order === undefined) return;
    this.lines.value = this.lines.peek().with(index, line);
    this.#writer.stage(order, line);
    const first = this.lines.peek().find(({ text }) => text)?.text ?? "Empty";
    this.update(this.entry.peek().kind === "file" ? {} : { title: titleFrom(first) });
  }

  update(details: Partial<Entry>): void {
    this.entry.value = { ...this.entry.peek(), ...details };
    if (this.#hasText) this.#writer.save();
  }

  /**
   * While `job` adds lines, no tab deletes the item or takes it for cut off. A draft that it leaves
   * becomes a line.
   */
  async whileBusy<Result>(job: () => Promise<Result>): Promise<Result> {
    this.isBusy.value = true;
    const done = job().finally(async () => {
      if (this.#draft) this.add(this.#draft.line);
      await this.#writer.idle();
      this.isBusy.value = false;
    });
    navigator.locks?.request(lockOf(this.id), { mode: "shared" }, () => done.catch(() => {}));
    return done;
  }

  /** Takes another tab's changes, once storage has all of this one's. */
  refreshSoon(): void {
    this.#refresh ??= setTimeout(async () => {
      this.#refresh = undefined;
      const before = this.#writer.revision;
      if (before === undefined) return this.refreshSoon();
      const result = await read(async (db) => ({ records: await readRecords(db, this.id) }));
      if (before !== this.#writer.revision || this.#draft) this.refreshSoon();
      else if (result?.records) this.#load(result.records);
      else if (result && this.#hasText) forget(this.id);
    }, REFRESH_MS);
  }

  async audio(): Promise<File | undefined> {
    return this.#audio ?? (await read((db) => db.get("files", this.id)))?.[0];
  }

  /** The text matters more, so audio that finds no room is passed over until the next call. */
  async keepAudio(): Promise<void> {
    const audio = this.#audio;
    if (!audio || audio.size > LARGEST_KEPT_AUDIO || this.#isAudioKept) return;
    const writing = database.then((db) => db.put("files", [audio], this.id));
    this.#isAudioKept = await writing.then(Boolean, () => false);
  }

  #load(records: Records): void {
    this.#orders = records.orders;
    this.#writer.load(records);
    [this.entry.value, this.lines.value] = [records.entry, records.lines as Row[]];
  }

  /** By the clock, so that two tabs that add to one item do not overwrite each other. */
  #nextOrder(): number {
    return Math.max(Date.now(), (this.#orders.at(-1) ?? 0) + 1);
  }

  #stageNext(order: number, line: Row | undefined, details: Partial<Entry>): void {
    const entry = this.entry.peek();
    const givesTitle = line && entry.kind !== "file" && this.#orders.length === 0;
    const title = givesTitle ? titleFrom(line.text) : entry.title;
    this.entry.value = { ...entry, title, ...details };
    this.#writer.stage(order, line);
  }
}

function titleFrom(text: string): string {
  const letters = [...text.trim().slice(0, 4 * TITLE_LENGTH)];
  if (letters.length <= TITLE_LENGTH) return letters.join("");
  return `${letters
    .slice(0, TITLE_LENGTH)
    .join("")
    .replace(/\s+\S{0,15}$/, "")}…`;
}

/** Whether any tab is adding to the item. */
export async function isBusy(id: string): Promise<boolean> {
  const { held = [] } = (await navigator.locks?.query()) ?? {};
  return opened.get(id)?.isBusy.peek() || held.some(({ name }) => name === lockOf(id));
}

/** Two tabs that went on with one item would both write the same stretch. */
export async function checkNotBusyElsewhere(item: Item<Line>): Promise<void> {
  if (item.isBusy.peek() || !(await isBusy(item.id))) return;
  throw new Error("That is being written in another tab. Stop it there first.");
}

function forget(id: string): void {
  const item = opened.get(id);
  if (item) item.isDeleted.value = true;
  opened.delete(id);
}

export async function deleteItem(id: string): Promise<void> {
  if (await isBusy(id))
    throw new Error("That is still being written. Stop it, and then delete it.");
  await writeOnce("Nothing was deleted.", (db) => deleteRecords(db, id));
  const item = opened.get(id);
  forget(id);
  // A write that was being retried may have come after the deletion. This one deletes again.
  item?.update({});
  changes.postMessage(id);
}
