import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { voice, withModels } from "../models/slots";
import { joined } from "../text/join";
import { attempt } from "../ui/problem";
import { StartStop } from "../ui/start-stop";

/** Has the voice read a transcript, until the view is left. */
export function ReadAloud({ item }: { item: Item<Spoken> }): VNode | null {
  const [reading, setReading] = useState<AbortController>();
  useEffect(() => () => reading?.abort(), [reading]);
  if (!["en", "und"].includes(item.entry.value.language)) return null;

  async function read(): Promise<void> {
    const aborter = new AbortController();
    const { signal } = aborter;
    setReading(aborter);
    const job = async (): Promise<void> =>
      (await voice.get(signal)).speak(joined(item.lines.value).text, { signal });
    await attempt(() => withModels([voice], job));
    setReading((latest) => (latest === aborter ? undefined : latest));
  }
  return (
    <StartStop
      start="Read aloud"
      stop="Stop reading"
      isSmall
      canStart={!reading}
      canStop={reading !== undefined}
      onStart={read}
      onStop={() => setReading(undefined)}
    />
  );
}
