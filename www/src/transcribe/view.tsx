import type { VNode } from "preact";
import { checkNotBusyElsewhere } from "../data/item";
import { Needs } from "../models/needs";
import { speech } from "../models/slots";
import { linkTo, route } from "../route";
import { sampleFile } from "../sample/sample";
import { describeGaps } from "../transcript/gaps";
import { TranscriptView } from "../transcript/view";
import { clock, duration, facts } from "../ui/format";
import { Empty, FileButton, Heading, Progress, SettledText } from "../ui/parts";
import { attempt, Explanation } from "../ui/problem";
import { LanguageChoice } from "../ui/speech";
import { isDragging } from "./drop";
import { addFiles, type Job, jobs } from "./jobs";

export function TranscribeView(): VNode {
  const shown = jobs.value.filter(({ item }) => !item.isDeleted.value);
  const [, id] = route.value;
  if (id) return <TranscriptView key={id} id={id} back="transcribe" />;
  const addSample = async (): Promise<void> => addFiles([await sampleFile()]);
  return (
    <>
      <Heading title="Transcribe">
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
    </>
  );
}

function JobRow({ job }: { job: Job }): VNode {
  const [{ file, item }, status] = [job, job.status.value];
  const [lines, { gaps = [] }] = [item.lines.value, item.entry.value];
  const shownIndex = job.isOver ? 0 : lines.length - 1;
  const shown = lines[shownIndex];
  const retry = (): Promise<void> => checkNotBusyElsewhere(item).then(() => job.start());
  const name = <span class="unseen"> {file.name}</span>;
  return (
    <li class="row">
      <div class="grow">
        <strong dir="auto">{file.name}</strong>
        {status.is === "failed" ? (
          <div class="failure" role="alert">
            <Explanation error={status.error} />
          </div>
        ) : (
          <p class="faint figures">{describe(job)}</p>
        )}
        {status.is === "running" && (
          <Progress label={file.name} fraction={reachedBy(status) / (status.totalSeconds ?? NaN)} />
        )}
        {job.isOver && gaps.length > 0 && <p class="faint">{describeGaps(gaps)}</p>}
        {shown && (
          <p class="excerpt" dir="auto">
            <SettledText text={shown.text} settled={item.storedPart(shownIndex, shown.text)} />
          </p>
        )}
      </div>
      <div class="row wrap actions">
        {shown && (
          <a class="button small" href={linkTo("transcribe", item.id)}>
            Open{name}
          </a>
        )}
        {status.is !== "done" && (
          <button
            type="button"
            class="small"
            onClick={() => (job.isOver ? attempt(retry) : job.cancel())}
          >
            {job.isOver ? "Retry" : "Cancel"}
            {name}
          </button>
        )}
      </div>
    </li>
  );
}

const reachedBy = ({ seconds, resumesAt }: { seconds: number; resumesAt: number }): number =>
  Math.max(seconds, resumesAt);

function describe({ status: { value: status }, item }: Job): string {
  const [{ duration: seconds, gaps }, hasText] = [item.entry.value, item.lines.value.length > 0];
  switch (status.is) {
    case "running":
      return facts(
        clock(reachedBy(status)) + (status.totalSeconds ? ` of ${clock(status.totalSeconds)}` : ""),
        status.seconds < status.resumesAt && "finding its place",
        status.leftMs !== undefined && `about ${clock(Math.ceil(status.leftMs / 1000))} left`,
      );
    case "done":
      return hasText
        ? facts(
            `Done in ${duration(status.ms)}`,
            `${clock(seconds)} long`,
            `${((1000 * seconds) / status.ms).toFixed(1)}× real time`,
          )
        : `No ${gaps?.length ? "words were" : "speech was"} found`;
    case "cancelled":
      return hasText ? "Cancelled. The text so far is kept" : "Cancelled";
    default:
      return "Waiting";
  }
}
