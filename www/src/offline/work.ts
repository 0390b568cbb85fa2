// Work that must not be cut off: a recording, a transcription, a conversation, a download.

import { computed, effect, signal } from "@preact/signals";
import { topic } from "../data/tabs";

const LOCK = "sotto-app-work";
const jobs = signal(0);
const starts = topic("work");

/** Whether this tab has any. */
export const isWorking = computed(() => jobs.value > 0);

const isVisible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (isVisible.value = !document.hidden));

// The browser takes the screen's lock away whenever the page is hidden.
effect(() => {
  if (!isWorking.value || !isVisible.value) return;
  const lock = navigator.wakeLock?.request().catch(() => undefined);
  return () => void lock?.then((held) => held?.release());
});

/** Keeps the screen on and updates waiting, in every tab, until `job` ends. */
export function working<Result>(job: () => Promise<Result>): Promise<Result> {
  jobs.value++;
  starts.tell();
  const ended = Promise.withResolvers<void>();
  navigator.locks?.request(LOCK, { mode: "shared" }, () => ended.promise);
  const result = job().finally(() => {
    jobs.value--;
    ended.resolve();
  });
  return result;
}

/** Calls `listener` if any tab has work besides the caller's one job, now or before `signal`. */
export async function onOtherWork(listener: () => void, signal: AbortSignal): Promise<void> {
  starts.listen(listener, signal);
  signal.addEventListener(
    "abort",
    jobs.subscribe((count) => count > 1 && listener()),
  );
  const { held = [] } = (await navigator.locks?.query()) ?? {};
  const tabs = held.filter(({ name }) => name === LOCK).map(({ clientId }) => clientId);
  if (new Set(tabs).size > 1) listener();
}

/** Resolves once no tab has any. */
export async function allIdle(): Promise<void> {
  do await navigator.locks.request(LOCK, () => {});
  while (isWorking.value);
}
