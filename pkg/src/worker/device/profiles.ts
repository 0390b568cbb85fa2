/** Keeps what was measured of each device, beside the stored models. */

import type { Device } from "../../../wasm/cpu/cpu.js";
import { DiskFile } from "../../loading/store/disk-file.js";
import { digest, PROFILES } from "../../loading/store/entry.js";
import * as platform from "../../platform/index.js";
import type { Storage } from "../../platform/types.js";

/** A digest of what the kernels were built from. */
declare const SOTTO_BUILD: string;

/** A probe that has not ended in this many loads is not tried again. */
const MOST_TRIES = 3;
const POLL_MS = 50;

interface Saved<Profile> {
  key: string;
  tries: number;
  profile?: Profile;
}

/**
 * The profile that was saved for this hardware, browser and release, or else what `probe` measures on
 * the device that `open` gives. Models that load together take turns, so one measures and the others read.
 */
export async function profileOf<Profile>(
  name: "cpu" | "gpu",
  hardware: string,
  open: () => Promise<Device>,
  probe: (device: Device, signal: AbortSignal) => Promise<Profile>,
  signal: AbortSignal,
): Promise<Profile | undefined> {
  const storage = await platform.openStorage(true).catch(() => undefined);
  if (!storage) return probe(await open(), signal);
  const path = `${PROFILES}/${name}.json`;
  const key = await digest([hardware, platform.runtime(), SOTTO_BUILD].join("\n"));
  const read = async (): Promise<Saved<Profile>> => {
    const found = await storage
      .readText(path)
      .then(JSON.parse)
      .catch(() => undefined);
    return found?.key === key ? found : { key, tries: 0 };
  };
  const save = async (saved: Saved<Profile>): Promise<void> => {
    await storage.remove(path);
    using file = new DiskFile(path, await storage.open(path, true));
    file.append(new TextEncoder().encode(JSON.stringify(saved)));
  };
  const isSettled = ({ profile, tries }: Saved<Profile>): boolean =>
    profile !== undefined || tries >= MOST_TRIES;

  const first = await read();
  if (isSettled(first)) return first.profile;
  signal.throwIfAborted();
  const device = await open();
  const release = await lock(storage, signal);
  try {
    const saved = await read();
    if (isSettled(saved)) return saved.profile;
    // It counts from its start, since a bad driver may end the tab.
    await save({ key, tries: saved.tries + 1 }).catch(() => {});
    const profile = await probe(device, signal);
    await save({ key, tries: 0, profile }).catch(() => {});
    return profile;
  } finally {
    release();
  }
}

async function lock(storage: Storage, signal: AbortSignal): Promise<() => void> {
  for (;;) {
    signal.throwIfAborted();
    const release = await storage.lock(PROFILES, true);
    if (release) return release;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
