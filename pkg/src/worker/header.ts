import type { Entry } from "./folder.js";

/** Throws if a file cannot be used, and returns false if its header goes on after `start`. */
export type HeaderCheck = (start: File, length: number | undefined) => boolean;

/** The same file, whose download ends as soon as its header fails `check`. */
export function checked(entry: Entry, check: HeaderCheck): Entry {
  const read: Entry["read"] = (onPiece) => {
    let start: Uint8Array<ArrayBuffer>[] | undefined = [];
    let [loaded, tried] = [0, 0];
    return entry.read((piece) => {
      onPiece?.(piece);
      start?.push(piece);
      loaded += piece.length;
      // Each check begins at the first byte, so they come ever further apart.
      if (!start || loaded < 2 * tried) return;
      tried = loaded;
      if (check(new File(start, entry.name), entry.isExact ? entry.size : undefined))
        start = undefined;
    });
  };
  return { ...entry, read };
}
