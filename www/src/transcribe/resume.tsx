import type { VNode } from "preact";
import type { Spoken } from "../data/database";
import { checkNotBusyElsewhere, type Item } from "../data/item";
import { go } from "../route";
import { useAudio } from "../transcript/use-audio";
import { FileButton } from "../ui/parts";
import { attempt } from "../ui/problem";
import { continueFile, continueWithFile } from "./jobs";

interface Props {
  item: Item<Spoken>;
  label: string;
  /** For screen readers, where there are several. */
  name?: VNode;
}

/** Goes on with an unfinished file, and asks for it if its audio was not kept. */
export function ResumeButton({ item, label, name }: Props): VNode | null {
  const audio = useAudio(item);
  if (!audio) return null;
  function resume(start: () => void): void {
    attempt(async () => {
      await checkNotBusyElsewhere(item);
      start();
      go("transcribe");
    });
  }
  const { file } = audio;
  return file ? (
    <button type="button" class="small" onClick={() => resume(() => continueFile(item, file))}>
      {label}
      {name}
    </button>
  ) : (
    <FileButton
      label={<>Choose it again{name}</>}
      class="small"
      isSingle
      onFiles={([chosen]) => chosen && resume(() => continueWithFile(item, chosen))}
    />
  );
}
