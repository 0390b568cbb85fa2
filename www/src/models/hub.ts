// Where models come from, and which are on the device.

import { signal } from "@preact/signals";
import { models } from "sotto";
import { isInstalled } from "../browser";
import { setting } from "../data/settings";
import { topic } from "../data/tabs";
import { Trouble } from "../ui/explain";
import { CATALOG } from "./catalog";

// The dev server proxies the hub and keeps its files.
const BUILT_IN: string | undefined =
  import.meta.env.VITE_HUB ?? (import.meta.env.DEV ? "/hub" : undefined);
const asked = new URLSearchParams(location.search).get("hub");
/** `?hub=` may not name another site, or a link could choose what the page fetches. */
const isAllowed =
  !asked ||
  (URL.canParse(asked, location.href) && new URL(asked, location.href).origin === location.origin);

/** Each `?hub=` that has given a model, the latest first. An installed app opens without one. */
const usedHubs = setting<string[]>("usedHubs", []);

interface Stored {
  bytes: number;
  /** It came from a hub that this page reads, so it loads with no download. */
  isUsable: boolean;
  hub: string | undefined;
}

/** The offered models that are stored, by id. It is absent until it has been read. */
export const storedModels = signal<Map<string, Stored> | undefined>();
export const bytesUsed = signal<number | undefined>();

const changes = topic("models");
changes.listen(readStorage);

/** The library stores a model under its address, so the hub that gave it must be named again. */
export function hubOf(id: string): string | undefined {
  if (!isAllowed) {
    const advice = "Sotto takes none from there. Open it again without that link.";
    throw new Trouble("The link that you opened asks for models from another site", advice);
  }
  if (asked) return asked;
  const stored = storedModels.peek()?.get(id);
  if (stored?.isUsable) return stored.hub;
  return (isInstalled && usedHubs.peek()[0]) || BUILT_IN;
}

export async function readStorage(): Promise<void> {
  const hubs = asked ? [asked] : [BUILT_IN, ...usedHubs.peek()];
  const offered = Object.values(CATALOG).flatMap((list) => list.map(({ id }) => id));
  const found = new Map<string, Stored>();
  for (const { id, bytes } of await models.list()) {
    if (!offered.includes(id)) continue;
    const has = await Promise.all(hubs.map((hub) => models.has(id, { hub }).catch(() => false)));
    found.set(id, { bytes, isUsable: has.includes(true), hub: hubs[has.indexOf(true)] });
  }
  storedModels.value = found;
  bytesUsed.value = (await navigator.storage?.estimate?.().catch(() => undefined))?.usage;
}

export const isStored = (id: string): boolean => storedModels.value?.get(id)?.isUsable ?? false;

/** The models of which some part may be stored. The library lists only whole ones. */
export const begun = setting<string[]>("begunModels", []);

export function noteBegun(id: string): void {
  if (!begun.value.includes(id)) begun.value = [...begun.value, id];
}

/** For the end of a load, however it went. */
export async function noteLoaded(id: string): Promise<void> {
  await readStorage();
  if (isStored(id)) {
    begun.value = begun.value.filter((other) => other !== id);
    if (asked)
      usedHubs.value = [...new Set([new URL(asked, location.href).href, ...usedHubs.value])];
  }
  changes.tell();
}

export async function deleteModel(id: string): Promise<void> {
  await models.delete(id);
  begun.value = begun.value.filter((other) => other !== id);
  await readStorage();
  changes.tell();
}
