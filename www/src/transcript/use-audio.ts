import { useEffect, useState } from "preact/hooks";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";

/** An item's audio, which follows its recordings and its deletion. It is absent until it is read. */
export function useAudio(item: Item<Spoken>): { file?: File } | undefined {
  const [audio, setAudio] = useState<{ file?: File }>();
  const { recorded, isComplete } = item.entry.value;
  // While a dictation is being recorded, its audio grows every few seconds.
  const version = recorded && `${recorded.length} ${isComplete && recorded.at(-1)?.end}`;
  useEffect(() => {
    let isWanted = true;
    item.audio().then((file) => isWanted && setAudio({ file }));
    return () => (isWanted = false);
  }, [item, version]);
  return audio;
}
