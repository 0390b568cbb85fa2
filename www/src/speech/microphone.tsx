// The microphone: choosing it, opening it, and its level.

import { type ReadonlySignal, signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { SottoError } from "sotto";
import { microphone } from "../data/settings";
import { Trouble } from "../ui/explain";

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
export async function chosenMicrophone(): Promise<MediaTrackConstraints | undefined> {
  await listMicrophones();
  const id = microphone.value;
  const isThere = microphones.value.some(({ deviceId }) => deviceId === id);
  return id ? { deviceId: isThere ? { exact: id } : id } : undefined;
}

/** For work that needs the stream itself. It is open until `signal` is aborted. */
export async function openMicrophone(signal: AbortSignal): Promise<MediaStream> {
  const audio = (await chosenMicrophone()) ?? true;
  signal.throwIfAborted();
  // The browser's question may never be answered.
  const { promise, resolve, reject } = Promise.withResolvers<MediaStream>();
  signal.addEventListener("abort", () => reject(signal.reason));
  try {
    const asked = navigator.mediaDevices.getUserMedia({ audio });
    asked.then((stream) => {
      const close = (): void => {
        for (const track of stream.getTracks()) track.stop();
      };
      if (signal.aborted) close();
      signal.addEventListener("abort", close);
      resolve(stream);
    }, reject);
    return await promise;
  } catch (error) {
    signal.throwIfAborted();
    const isDenied = ["NotAllowedError", "SecurityError"].includes(Object(error).name);
    throw new SottoError(isDenied ? "microphone-denied" : "microphone-unavailable", String(error));
  }
}

/** The library ends a run quietly when its microphone goes. */
export function microphoneStopped(): Error {
  return new Trouble(
    "The microphone stopped",
    "It was unplugged, or interrupted by something such as a call. The text so far is kept.",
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
