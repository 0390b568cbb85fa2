/** Items that wait for one reader. */
export class Queue<Item> {
  #items: Item[] = [];
  #read = 0;
  #closed = false;
  #waiting: (() => void)[] = [];

  /** Adds an item. If it `replaces` the last one, and that is still unread, it takes its place. */
  push(item: Item, replaces?: (last: Item) => boolean): void {
    if (this.#closed) return;
    if (this.#read < this.#items.length && replaces?.(this.#items.at(-1) as Item)) {
      this.#items.pop();
    }
    this.#items.push(item);
    this.#wake();
  }

  /** Takes no more items. Those that it holds can still be read. */
  close(): void {
    this.#closed = true;
    this.#wake();
  }

  /** Closes, and drops what is unread. */
  discard(): void {
    this.#items = [];
    this.#read = 0;
    this.close();
  }

  async next(): Promise<IteratorResult<Item, undefined>> {
    while (this.#read === this.#items.length) {
      if (this.#closed) return { done: true, value: undefined };
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    const value = this.#items[this.#read++] as Item;
    // `shift` would move a long backlog once for each item.
    if (2 * this.#read >= this.#items.length) {
      this.#items = this.#items.slice(this.#read);
      this.#read = 0;
    }
    return { done: false, value };
  }

  [Symbol.asyncIterator](): AsyncIterator<Item, undefined> {
    return this;
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
