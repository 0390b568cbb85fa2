// Whether the browser has promised to keep the app's storage.

import { signal } from "@preact/signals";

/** It is absent until the browser has been asked. */
export const isPersistent = signal<boolean | undefined>();

let hasRequested = false;

export async function checkPersistence(): Promise<void> {
  const ask = async (method: "persisted" | "persist"): Promise<boolean> =>
    (await navigator.storage?.[method]?.().catch(() => false)) ?? false;
  isPersistent.value = await ask("persisted");
  if (isPersistent.value || hasRequested) return;
  hasRequested = true;
  // Firefox asks the user, who may never answer.
  isPersistent.value = await ask("persist");
}
