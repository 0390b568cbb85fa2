// A transcript or a chat in memory. Each change is saved, and views ask what has been.

import { type Signal, signal } from "@preact/signals";
import { Trouble } from "../ui/explain";
import { read, writeOnce } from "./access";
import { deleteAudio, LARGEST_KEPT_AUDIO, readAudio } from "./audio";
import { database, type Entry, type Line, newId } from "./database";
import { type Commit, commits, publish } from "./entries";
import { deleteRecords, type Records, readRecords } from "./records";
import { Writer } from "./writer";

const TITLE_LENGTH = 60;
const REFRESH_MS = 200;

/** The items of this visit, so that every view shows the same one. */
const opened = new Map<string, Item<Line>>();

commits.listen((commit) => opened.get(commit.id)?.take(commit));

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
    this.#writer = new Writer(entry.id, () =>
      this.#hasText && !this.isDeleted.peek() ? this.entry.peek() : undefined,
    );
    opened.set(entry.id, this);
  }

  /** It is stored with its first text. */
  static create<Row extends Line>(kind: Entry["kind"], audio?: File): Item<Row> {
    const [id, title, createdAt] = [newId(), audio?.name ?? "", Date.now()];
    const entry = { id, kind, title, createdAt, duration: 0, language: "und" };
    const item = new Item<Row>({ ...entry, isComplete: kind === "chat" });
    if (audio) item.update({ fileSize: audio.size });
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

  /** The key of each line, which stays the same when others come and go. */
  get orders(): readonly number[] {
    return this.#orders;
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
    const order = this.#draft?.order ?? this.nextOrder();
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
    const order = this.#draft?.order ?? this.nextOrder();
    this.#draft = line && { line, order };
    this.#stageNext(order, line, details);
    this.#writer.saveSoon();
  }

  lineAt(order: number): Row | undefined {
    return this.lines.peek()[this.#orders.indexOf(order)];
  }

  /** Puts lines by their orders, or with `undefined` removes them, all in one commit. */
  change(changes: ReadonlyMap<number, Row | undefined>, details: Partial<Entry> = {}): void {
    const all = new Map(this.#orders.map((order, at) => [order, this.lines.peek()[at] as Row]));
    for (const [order, line] of changes) {
      if (line) all.set(order, line);
      else all.delete(order);
      this.#writer.stage(order, line);
    }
    this.#orders = [...all.keys()].sort((a, b) => a - b);
    this.lines.value = this.#orders.map((order) => all.get(order) as Row);
    const first = this.lines.peek().find(({ text }) => text);
    this.update({ ...this.#titleFrom(first?.text ?? "Untitled"), ...details });
  }

  rename(title: string): void {
    const { kind, title: before, fileName = before } = this.entry.peek();
    this.update({ title, isRenamed: true, ...(kind === "file" && { fileName }) });
  }

  update(details: Partial<Entry>): void {
    this.#setDetails(details);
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

  /** Takes another tab's commit. */
  take({ entry, details = {} }: Commit): void {
    if (!entry) {
      forget(this.id);
      return;
    }
    this.entry.value = { ...this.entry.peek(), ...details };
    // A write of this tab's may have come after that one, and have put the old values back.
    const mayHaveUndone = this.isBusy.peek() || this.#writer.revision === undefined;
    if (mayHaveUndone && Object.keys(details).length > 0) this.update({});
    this.#refreshSoon();
  }

  /** Reads the item again, once storage has all of this tab's changes. */
  #refreshSoon(): void {
    this.#refresh ??= setTimeout(async () => {
      this.#refresh = undefined;
      const before = this.#writer.revision;
      if (before === undefined) return this.#refreshSoon();
      const result = await read(async (db) => ({ records: await readRecords(db, this.id) }));
      if (before !== this.#writer.revision || this.#draft) this.#refreshSoon();
      else if (result?.records) this.#load(result.records);
      else if (result && this.#hasText) forget(this.id);
    }, REFRESH_MS);
  }

  async audio(): Promise<File | undefined> {
    return this.#audio ?? read((db) => readAudio(db, this.id));
  }

  /** Gives a file whose audio was not kept its audio again. */
  setAudio(audio: File): void {
    [this.#audio, this.#isAudioKept] = [audio, false];
  }

  async deleteAudio(): Promise<void> {
    await checkNotBusy(this.id);
    await writeOnce("The audio was not deleted", (db) => deleteAudio(db, this.id));
    this.#audio = undefined;
    this.update({ recorded: [], ...(this.entry.peek().kind === "dictation" && { waveform: [] }) });
  }

  /** The text matters more, so audio that finds no room is passed over until the next call. */
  async keepAudio(): Promise<void> {
    const audio = this.#audio;
    if (!audio || audio.size > LARGEST_KEPT_AUDIO || this.#isAudioKept) return;
    const writing = database.then((db) => db.put("files", [audio], this.id));
    this.#isAudioKept = await writing.then(Boolean, () => false);
    // The stored copy outlasts the user's file, which may be moved or changed.
    if (this.#isAudioKept) this.#audio = undefined;
  }

  #load(records: Records): void {
    this.#orders = records.orders;
    this.#writer.load(records);
    [this.entry.value, this.lines.value] = [records.entry, records.lines as Row[]];
  }

  /** By the clock, so that two tabs that add to one item do not overwrite each other. */
  nextOrder(): number {
    return Math.max(Date.now(), (this.#orders.at(-1) ?? 0) + 1);
  }

  #stageNext(order: number, line: Row | undefined, details: Partial<Entry>): void {
    const title = line && this.#orders.length === 0 && this.#titleFrom(line.text);
    this.#setDetails({ ...title, ...details });
    this.#writer.stage(order, line);
  }

  #setDetails(details: Partial<Entry>): void {
    this.entry.value = { ...this.entry.peek(), ...details };
    this.#writer.stageDetails(details);
  }

  #titleFrom(firstLine: string): Partial<Entry> {
    const [{ kind, title, isRenamed }, next] = [this.entry.peek(), titleFrom(firstLine)];
    return kind === "file" || isRenamed || next === title ? {} : { title: next };
  }
}

export function titleFrom(text: string): string {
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
  throw new Trouble("That is being written in another tab", "Stop it there first.");
}

export async function checkNotBusy(id: string): Promise<void> {
  if (!(await isBusy(id))) return;
  const where = opened.get(id)?.isBusy.peek() ? "" : " in another tab";
  throw new Trouble(`That is still being written${where}`, "Stop it first, or let it finish.");
}

function forget(id: string): void {
  const item = opened.get(id);
  if (item) item.isDeleted.value = true;
  opened.delete(id);
}

export async function deleteItem(id: string): Promise<void> {
  await checkNotBusy(id);
  await writeOnce("Nothing was deleted", (db) => deleteRecords(db, id));
  const item = opened.get(id);
  forget(id);
  // A write that was being retried may have come after the deletion. This one deletes again.
  item?.update({});
  publish({ id });
}
