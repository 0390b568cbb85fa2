// A file in the list. Each of its buttons keeps its own place, whatever the file's state.

import type { VNode } from "preact";
import { linkTo } from "../route";
import { languageName } from "../text/languages";
import { describeGaps } from "../transcript/gaps";
import { clock, duration, facts } from "../ui/format";
import { IconButton } from "../ui/icon";
import { Progress, SettledText } from "../ui/parts";
import { Explanation } from "../ui/problem";
import { type Job, removeJob } from "./jobs";
import { ResumeButton } from "./resume";

export function JobRow({ job }: { job: Job }): VNode {
  const [{ item }, status] = [job, job.status.value];
  const [lines, { title, gaps = [], isComplete }] = [item.lines.value, item.entry.value];
  const shownIndex = job.isOver ? 0 : lines.length - 1;
  const shown = lines[shownIndex];
  const name = <span class="unseen"> {title}</span>;
  const isFinished = isComplete || status.is === "done";
  const hasFailed = status.is === "failed" && !isFinished;
  return (
    <li class={hasFailed ? "stack job failed" : "stack job"}>
      <div class="row">
        <strong class="grow name" dir="auto" title={title}>
          {title}
        </strong>
        <IconButton
          icon="close"
          label={`Remove ${title} from the list`}
          disabled={!job.isOver}
          onClick={() => removeJob(job)}
        />
      </div>
      {hasFailed ? (
        <div class="failure" role="alert">
          <Explanation {...status} />
        </div>
      ) : (
        <p class="faint figures">{describe(job)}</p>
      )}
      {status.is === "running" && (
        <Progress label={title} fraction={reachedBy(status) / (status.totalSeconds ?? NaN)} />
      )}
      {job.isOver && gaps.length > 0 && <p class="faint">{describeGaps(gaps)}</p>}
      {shown && (
        <p class="excerpt" dir="auto">
          <SettledText text={shown.text} settled={item.storedPart(shownIndex, shown.text)} />
        </p>
      )}
      {(shown || !isFinished) && (
        <div class="row wrap">
          {shown && (
            <a class="button small" href={linkTo("transcribe", item.id)}>
              Open{name}
            </a>
          )}
          {job.isOver && !isFinished && (
            <ResumeButton item={item} label={shown ? "Continue" : "Retry"} name={name} />
          )}
          {!job.isOver && (
            <button type="button" class="small last" onClick={() => job.cancel()}>
              Cancel{name}
            </button>
          )}
        </div>
      )}
    </li>
  );
}

const reachedBy = ({ seconds, resumesAt }: { seconds: number; resumesAt: number }): number =>
  Math.max(seconds, resumesAt);

function describe({ status: { value: status }, item }: Job): string {
  const { duration: seconds, gaps, language, isComplete } = item.entry.value;
  const hasText = item.lines.value.length > 0;
  const about = facts(`${clock(seconds)} long`, language !== "und" && languageName(language));
  if (status.is === "waiting") return "Waiting";
  if (status.is === "running") {
    return facts(
      clock(reachedBy(status)) + (status.totalSeconds ? ` of ${clock(status.totalSeconds)}` : ""),
      status.seconds < Math.floor(status.startSeconds) && "finding its place",
      status.leftMs !== undefined && `about ${clock(Math.ceil(status.leftMs / 1000))} left`,
    );
  }
  if (status.is === "done") {
    if (!hasText) return `No ${gaps?.length ? "words were" : "speech was"} found`;
    const speed = `${((1000 * status.seconds) / status.ms).toFixed(1)}× real time`;
    return facts(`Done in ${duration(status.ms)}`, about, speed);
  }
  // It was finished in another tab.
  if (isComplete) return facts("Done", about);
  const cause = status.is === "cancelled" ? "Cancelled" : "Cut off when the page was closed";
  return hasText ? `${cause}. The text so far is kept` : cause;
}
