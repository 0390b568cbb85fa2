// Tells what a view's models will cost before they are fetched, and shows their loads.

import type { VNode } from "preact";
import type { Model } from "sotto";
import { size } from "../ui/format";
import { IconButton } from "../ui/icon";
import { Progress } from "../ui/parts";
import { attempt } from "../ui/problem";
import { storedBytes, storedModels } from "./hub";
import type { Slot } from "./slots";

type AnySlot = Slot<Model>;

export function Loading({ slot, onCancel }: { slot: AnySlot; onCancel?(): void }): VNode | null {
  if (!slot.progress.value) return null;
  const { phase, loaded = 0, total = 0 } = slot.progress.value;
  const label = `${phase === "download" ? "Downloading" : "Starting"} ${slot.name}`;
  return (
    <div class="notice row">
      <div class="grow">
        <p>
          <span role="status">{label}</span>{" "}
          {phase === "download" && (
            <span class="faint figures">
              {size(loaded)} of {size(total)}
            </span>
          )}
        </p>
        <Progress label={label} fraction={phase === "warmup" ? undefined : loaded / total} />
      </div>
      <button type="button" class="small" onClick={onCancel ?? (() => slot.release())}>
        Cancel
      </button>
    </div>
  );
}

/** Says that a stored model has taken the place of the chosen one. */
export function Replaced({ slot }: { slot: AnySlot }): VNode | null {
  if (!slot.replaced.value) return null;
  return (
    <div class="notice row">
      <p class="grow" role="status">
        {slot.replaced.value} is not on this device, so Sotto uses {slot.name}.
      </p>
      <IconButton icon="close" label="Dismiss" onClick={() => (slot.replaced.value = undefined)} />
    </div>
  );
}

interface NeedsProps {
  slots: AnySlot[];
  onCancel?(): void;
}

export function Needs(props: NeedsProps): VNode {
  return (
    <>
      {props.slots.map((slot) => (
        <Replaced key={slot.kind} slot={slot} />
      ))}
      <Downloads {...props} />
    </>
  );
}

function Downloads({ slots, onCancel }: NeedsProps): VNode | null {
  const loading = slots.find((slot) => slot.progress.value);
  if (loading) return <Loading slot={loading} onCancel={onCancel} />;
  const missing = slots.filter(
    ({ offered, model }) => offered && !model.value && !storedBytes(offered.id),
  );
  if (!storedModels.value || missing.length === 0) return null;
  const names = missing.map(({ name, offered }) => `${name} (${size(offered?.bytes ?? 0)})`);
  async function download(): Promise<void> {
    for (const slot of missing) await slot.get(undefined, false);
  }
  return (
    <div class="notice row">
      <p class="grow">
        First use downloads <strong>{new Intl.ListFormat("en-GB").format(names)}</strong>. After
        that it works offline.
      </p>
      <button type="button" class="small" onClick={() => attempt(download)}>
        Download
      </button>
    </div>
  );
}
