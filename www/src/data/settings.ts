// State that outlives a reload. It is small and needed at once, so it lives in Web Storage.

import { type Signal, signal } from "@preact/signals";
import type { LoadOptions } from "sotto";

const PREFIX = "sotto-app.1.";

type Area = "localStorage" | "sessionStorage";

/** Where storage is forbidden, the value lasts until the page is closed. */
function stored<Value>(area: Area, name: string, initial: Value): Signal<Value> {
  const [key, state] = [PREFIX + name, signal(initial)];
  let saved = initial;
  function load(): void {
    try {
      saved = JSON.parse(window[area].getItem(key) ?? "null") ?? initial;
    } catch {}
    state.value = saved;
  }
  load();
  window.addEventListener("storage", (event) => event.key === key && load());
  state.subscribe((value) => {
    try {
      if (value !== saved) window[area].setItem(key, JSON.stringify(value));
      saved = value;
    } catch {}
  });
  return state;
}

/** A choice of the user's. Every tab has the same. */
export const setting = <Value>(name: string, initial: Value): Signal<Value> =>
  stored("localStorage", name, initial);

/** What a view shows in this tab. */
export const viewState = <Value>(name: string, initial: Value): Signal<Value> =>
  stored("sessionStorage", name, initial);

/** Empty to have it detected. */
export const language = setting("language", "");
/** A device's id, or empty for the system's choice. */
export const microphone = setting("microphone", "");
export const device = setting<NonNullable<LoadOptions["device"]>>("device", "auto");
export const readsAloud = setting("readsAloud", true);
export const keepsAudio = setting("keepsAudio", false);
/** Words and phrases for the speech model to favour. */
export const vocabulary = setting<string[]>("vocabulary", []);
