// Tells what a view's models will cost, before they are fetched.

import type { VNode } from "preact";
import type { Model } from "sotto";
import { size } from "../ui/format";
import { attempt } from "../ui/problem";
import type { Offered } from "./catalog";
import { storedModels } from "./hub";
import { loads } from "./loads";
import type { Slot } from "./slot";

export function Needs({ slots }: { slots: Slot<Model>[] }): VNode | null {
  const missing = slots.filter((slot) => slot.offered && !slot.isHere);
  if (!storedModels.value || missing.length === 0 || loads.value.length > 0) return null;
  const names = missing.map(({ name, offered }) => `${name} (${size(offered?.bytes ?? 0)})`);
  async function download(): Promise<void> {
    for (const slot of missing) await slot.get(undefined, false);
  }
  return (
    <div class="notice needs">
      <button type="button" class="small" onClick={() => attempt(download)}>
        Download
      </button>
      <p>
        First use downloads <strong>{new Intl.ListFormat("en-GB").format(names)}</strong>. After
        that it works offline.
      </p>
      {missing.map(({ kind, offered }) => (
        <Credit key={kind} model={offered} />
      ))}
    </div>
  );
}

/** What a model's licence asks to be said wherever it is offered. */
export function Credit({ model }: { model: Offered | undefined }): VNode | null {
  if (!model?.credit) return null;
  const { work, author, licence, licenceUrl } = model.credit;
  return (
    <p class="faint credit">
      <a href={`https://huggingface.co/${model.id}`} target="_blank" rel="noreferrer">
        {work}
      </a>{" "}
      is by {author}, under{" "}
      <a href={licenceUrl} target="_blank" rel="noreferrer">
        {licence}
      </a>
      . Sotto compresses its weights.
    </p>
  );
}
