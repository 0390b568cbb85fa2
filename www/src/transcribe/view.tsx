import type { VNode } from "preact";
import { entries } from "../data/entries";
import { Needs } from "../models/needs";
import { speech } from "../models/slots";
import { linkTo, route } from "../route";
import { sampleFile } from "../sample/sample";
import { LanguageChoice, WordsButton } from "../speech/choices";
import { TranscriptView } from "../transcript/view";
import { Empty, FileButton, Heading } from "../ui/parts";
import { attempt } from "../ui/problem";
import { isDragging } from "./drop";
import { addFiles, jobs } from "./jobs";
import { JobRow } from "./row";

export function TranscribeView(): VNode {
  const [, id] = route.value;
  return id ? <TranscriptView id={id} back="transcribe" /> : <Files />;
}

function Files(): VNode {
  const shown = jobs.value.filter(({ item }) => !item.isDeleted.value);
  const addSample = async (): Promise<void> => addFiles([await sampleFile()]);
  return (
    <>
      <Heading title="Transcribe">
        <WordsButton />
        <LanguageChoice />
      </Heading>
      <Needs slots={[speech]} />
      <div class={isDragging.value ? "dropzone dragging" : "dropzone"}>
        <Empty icon="file" title="Drop audio or video files here">
          <p>Any length, and several at once. They are read on this device, and never uploaded.</p>
          <div class="row wrap">
            <FileButton label="Choose files" class="primary" onFiles={addFiles} />
            <button type="button" onClick={() => attempt(addSample)}>
              Try a sample
            </button>
          </div>
        </Empty>
      </div>
      {shown.length > 0 && (
        <ul class="sheet rows" aria-label="Files">
          {shown.map((job) => (
            <JobRow key={job.item.id} job={job} />
          ))}
        </ul>
      )}
      <LibraryHint />
    </>
  );
}

function LibraryHint(): VNode | null {
  if (!entries.value?.some(({ kind }) => kind === "file")) return null;
  return (
    <p class="faint credit">
      Every transcript is kept in <a href={linkTo("library")}>your library</a>.
    </p>
  );
}
