// Text with its case and accents taken out, to search in. A match is mapped back to the original.

export type Range = [from: number, to: number];

/** Unicode does not decompose these into a letter and an accent. */
const PLAIN: Record<string, string> = Object.fromEntries(
  "ßss øo łl đd ðd þth æae œoe ıi ħh ŧt ςσ ёе ’' ‘'"
    .split(" ")
    .map((pair) => [pair.charAt(0), pair.slice(1)]),
);
/** A letter with its combining marks, or any other character outside ASCII. */
const CLUSTER = /\P{M}\p{M}+|\P{ASCII}/gu;
/** In other scripts, a mark makes another letter. */
const ACCENTED = /([\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;

const known = new Map<string, string>();

function foldCluster(cluster: string): string {
  let folded = known.get(cluster);
  if (folded === undefined) {
    const bare = cluster.normalize("NFKD").toLowerCase().replace(ACCENTED, "$1").normalize();
    folded = PLAIN[bare] ?? bare;
    known.set(cluster, folded);
  }
  return folded;
}

export class Folded {
  readonly text: string;
  /** Where the length changed: a cluster's place in the folded text, and in the original. */
  readonly #changes: { folded: Range; original: Range }[] = [];

  constructor(original: string) {
    let growth = 0;
    const fold = (cluster: string, at: number): string => {
      const folded = foldCluster(cluster);
      if (folded.length === cluster.length) return folded;
      this.#changes.push({
        folded: [at + growth, at + growth + folded.length],
        original: [at, at + cluster.length],
      });
      growth += folded.length - cluster.length;
      return folded;
    };
    this.text = original.replace(CLUSTER, fold).toLowerCase();
  }

  /** Where `pattern`, which must be global, matches in the original. */
  *matches(pattern: RegExp): Generator<Range> {
    let [passed, taken] = [0, 0];
    // A place inside a cluster goes to the cluster's start (0) or its end (1).
    const original = (at: number, side: 0 | 1): number => {
      while ((this.#changes[passed]?.folded[0] ?? Infinity) < at) passed++;
      const last = this.#changes[passed - 1];
      if (!last) return at;
      return at < last.folded[1] ? last.original[side] : last.original[1] + at - last.folded[1];
    };
    for (const { 0: match, index } of this.text.matchAll(pattern)) {
      const range: Range = [original(index, 0), original(index + match.length, 1)];
      // Several matches may lie in one cluster, as three dots do in an ellipsis.
      if (range[0] < taken) continue;
      taken = range[1];
      yield range;
    }
  }
}

export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
