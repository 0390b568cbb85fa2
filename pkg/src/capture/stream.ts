/** Captures a `MediaStream` at the device's own rate. Firefox refuses any other. */

import { missingAsset, SottoError } from "../errors.js";
import * as platform from "../platform/index.js";
import type { Level } from "./chunks.js";
import type { Feed } from "./feed.js";

/** An audio device that has not started by now is held back by the autoplay policy. */
const START_MS = 8000;
/** How often a stream's tracks are looked at. One that its owner stops fires no event. */
const WATCH_MS = 100;
/** A device cannot wait for the model, so what it delivers is kept, up to this much. */
const LONGEST_BACKLOG_MINUTES = 30;

/** The worklet's script, and a copy that came with the model, so that listening needs no network. */
export interface Worklet {
  url: string;
  copy: Blob;
}

export async function fetchWorklet(signal: AbortSignal): Promise<Worklet | undefined> {
  const url = platform.assets().capture;
  if (!url) return undefined;
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return { url, copy: new Blob([await response.blob()], { type: "text/javascript" }) };
  } catch (error) {
    throw missingAsset(url, error);
  }
}

/**
 * Feeds the stream's sound until either ends. It resolves once capture has begun. A promise is the
 * library's own microphone, whose end nobody asked for.
 */
export async function capture(
  opening: MediaStream | Promise<MediaStream>,
  worklet: Worklet,
  feed: Feed,
): Promise<void> {
  try {
    const [stream, { context, node }] = await Promise.all([
      opening,
      openGraph(worklet, feed.ended),
    ]);
    const tracks = stream.getAudioTracks();
    const isLive = (): boolean => tracks.some((track) => track.readyState === "live");
    if (!isLive()) {
      const message = "The MediaStream has no live audio track. Ask for one with `audio: true`.";
      throw new SottoError("invalid-audio", message);
    }
    const source = context.createMediaStreamSource(stream);
    feed.ended.throwIfAborted();
    feed.connect(node.port);
    source.connect(node);
    let cause: "source" | "interruption" = opening === stream ? "source" : "interruption";
    for (const track of tracks) {
      // Only a device's track is in a group. It fires the event unless its owner has stopped it.
      if (!track.getSettings().groupId) continue;
      track.addEventListener("ended", () => (cause = "interruption"), { signal: feed.ended });
    }
    const watch = setInterval(() => isLive() || feed.end(cause), WATCH_MS);
    feed.ended.addEventListener("abort", () => {
      clearInterval(watch);
      source.disconnect();
    });
    node.port.onmessage = ({ data }: MessageEvent<Level>) => {
      feed.count(data);
      if (feed.backlog > 60 * LONGEST_BACKLOG_MINUTES) feed.fail(tooFarBehind());
    };
    await start(context);
    // A phone call interrupts the context.
    context.onstatechange = () => context.state === "running" || feed.end("interruption");
  } catch (error) {
    // A run that is stopped while it opens has closed the context under these steps.
    if (!feed.ended.aborted) throw error;
  }
}

async function openGraph(
  worklet: Worklet,
  ended: AbortSignal,
): Promise<{ context: AudioContext; node: AudioWorkletNode }> {
  if (typeof AudioWorkletNode === "undefined") {
    const advice = "Listen from a page that is served over HTTPS or from localhost.";
    throw new SottoError("microphone-unavailable", `There is no AudioWorklet here. ${advice}`);
  }
  const context = new AudioContext();
  ended.addEventListener("abort", () => context.close());
  const [copy, original] = [URL.createObjectURL(worklet.copy), worklet.url];
  await context.audioWorklet
    .addModule(copy)
    // A Content Security Policy may forbid scripts from `blob:` URLs.
    .catch(() => context.audioWorklet.addModule(original))
    .catch((error: unknown) => Promise.reject(missingAsset(original, error)))
    .finally(() => URL.revokeObjectURL(copy));
  const mono = { channelCount: 1, channelCountMode: "explicit" } as const;
  const node = new AudioWorkletNode(context, "sotto-capture", { numberOfOutputs: 0, ...mono });
  return { context, node };
}

function start(context: AudioContext): Promise<void> {
  return new Promise((resolve, reject) => {
    const message = "The browser did not let audio start. Call `listen` from a click or a tap.";
    const timer = setTimeout(reject, START_MS, new SottoError("microphone-unavailable", message));
    context
      .resume()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

function tooFarBehind(): SottoError {
  return new SottoError(
    "audio-too-large",
    `The model fell ${LONGEST_BACKLOG_MINUTES} minutes behind the speech, so listening was ` +
      "stopped. Use a smaller model on this device.",
  );
}
