// What every view shows of the models: their loads, and what came of them.

import type { VNode } from "preact";
import { size } from "../ui/format";
import { Notice, Progress } from "../ui/parts";
import { type Load, loads } from "./loads";
import { SLOTS } from "./slots";

export function ModelNotices(): VNode {
  return (
    <>
      {SLOTS.map(
        ({ kind, notice }) =>
          notice.value && (
            <Notice key={kind} text={notice.value} onDismiss={() => (notice.value = undefined)} />
          ),
      )}
      {loads.value.map((load) => (
        <Loading key={load} {...load} />
      ))}
    </>
  );
}

function Loading({ name, progress, cancel }: Load): VNode {
  const { phase, loaded = 0, total = 0 } = progress.value;
  const label = `${phase === "download" ? "Downloading" : "Starting"} ${name}`;
  return (
    <div class="notice row">
      <div class="grow">
        <p>
          <span role="status">{label}</span>{" "}
          {phase === "download" && (
            <span class="faint figures unbroken">
              {size(loaded)} of {size(total)}
            </span>
          )}
        </p>
        <Progress label={label} fraction={phase === "warmup" ? undefined : loaded / total} />
      </div>
      <button type="button" class="small" onClick={cancel}>
        Cancel<span class="unseen"> {name}</span>
      </button>
    </div>
  );
}
