// The controls of listening: language, microphone and level.

import { type ReadonlySignal, signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { ListenOptions } from "sotto";
import { language, microphone } from "../data/settings";
import { languageName } from "./format";
import { TitledError } from "./problem";

/** Those that every multilingual Whisper knows. */
const LANGUAGES = `af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr
  gl gu ha haw he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv
  mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn
  so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh`
  .split(/\s+/)
  .map((code) => ({ code, name: languageName(code) }))
  .sort((a, b) => a.name.localeCompare(b.name, "en"));
const QUIETEST_DB = -60;

const microphones = signal<MediaDeviceInfo[]>([]);

/** A browser names its microphones only once it has been allowed to use one. */
export async function listMicrophones(): Promise<void> {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  microphones.value = devices.filter(
    ({ kind, deviceId, label }) => kind === "audioinput" && label && deviceId !== "default",
  );
}

/** A microphone that has been unplugged gives way to the system's. */
export async function chosenForListening(): Promise<ListenOptions> {
  await listMicrophones();
  const id = microphone.value;
  const isThere = microphones.value.some(({ deviceId }) => deviceId === id);
  return {
    language: language.value || undefined,
    microphone: id ? { deviceId: isThere ? { exact: id } : id } : undefined,
  };
}

/** The library ends a run quietly when its microphone goes. */
export function microphoneStopped(): Error {
  return new TitledError(
    "The microphone stopped",
    "It was unplugged, or interrupted by something such as a call. The text so far is kept.",
  );
}

export function LanguageChoice({ disabled }: { disabled?: boolean }): VNode {
  return (
    <label class="field">
      Language
      <select
        value={language.value}
        disabled={disabled}
        onChange={(event) => (language.value = event.currentTarget.value)}
      >
        <option value="">Detect</option>
        {LANGUAGES.map(({ code, name }) => (
          <option key={code} value={code}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

export function MicrophoneChoice({ disabled }: { disabled: boolean }): VNode {
  useEffect(() => {
    listMicrophones();
    navigator.mediaDevices?.addEventListener("devicechange", listMicrophones);
    return () => navigator.mediaDevices?.removeEventListener("devicechange", listMicrophones);
  }, []);
  const chosen = microphones.value.find(({ deviceId }) => deviceId === microphone.value);
  return (
    <label class="field">
      Microphone
      <select
        value={chosen?.deviceId ?? ""}
        disabled={disabled}
        onChange={(event) => (microphone.value = event.currentTarget.value)}
      >
        <option value="">System default</option>
        {microphones.value.map(({ deviceId, label }) => (
          <option key={deviceId} value={deviceId}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Level({ rms }: { rms: ReadonlySignal<number> }): VNode {
  const value = Math.max(0, 1 - (20 * Math.log10(rms.value)) / QUIETEST_DB);
  return <meter aria-label="Microphone level" value={value} />;
}
