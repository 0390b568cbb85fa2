/** The page's side of `listen`. */

import type { Bridge } from "../bridge.js";
import { CAPTURE_DELAY_MS } from "../capture/chunks.js";
import { Feed } from "../capture/feed.js";
import { pump } from "../capture/iterable.js";
import { openMicrophone } from "../capture/microphone.js";
import { capture, type Worklet } from "../capture/stream.js";
import { Deferred } from "../deferred.js";
import { SottoError } from "../errors.js";
import { describe, kindOf, readOptions } from "../options.js";
import type { Calls, SpeechEvent } from "../protocol.js";
import { Runner } from "../run.js";
import { DEFAULT_SAMPLE_RATE, LISTEN } from "./options.js";
import { TranscriptBuilder } from "./transcript.js";
import type { Listening, LiveSource, Transcript, Update } from "./types.js";

export function listen(
  bridge: Bridge,
  worklet: Worklet | undefined,
  first: unknown,
  second: unknown,
): Listening {
  const transcript = new TranscriptBuilder();
  let partial: Extract<SpeechEvent, { type: "update" }> | undefined;
  const runner = new Runner<Update, Transcript>(() => {
    if (partial) transcript.add(partial.segment, partial.language);
    return { ...transcript.build(), endedBy: feed?.endedBy ?? "stop" };
  });
  const ready = new Deferred();
  runner.run.then(() => ready.resolve(), ready.reject);
  let feed: Feed | undefined;
  let isCapturing = false;
  let isPulling = false;

  runner.start(async () => {
    bridge.closed.throwIfAborted();
    const source = toSource(first);
    const options = readOptions(source ? second : (first ?? second), LISTEN);
    const { sampleRate, signal, microphone, onLevel, onSpeechStart, onSpeechPause, ...settings } =
      options;
    runner.obey(signal);
    const started = new Deferred();

    function reply(reply: Calls["listen"]["reply"]): void {
      switch (reply.type) {
        case "started":
          transcript.language = reply.language;
          started.resolve();
          break;
        case "taken":
          transcript.duration = Math.max(transcript.duration, reply.seconds);
          feed?.taken(reply.seconds);
          break;
        case "speechStart":
          onSpeechStart?.();
          break;
        case "gap":
          transcript.addGap({ ...reply.gap, reason: "unintelligible" });
          break;
        case "update": {
          const { id, segment, stable, isFinal, language } = reply;
          partial = isFinal ? undefined : reply;
          if (isFinal) transcript.add(segment, language);
          const update = { id, ...segment, stable, isFinal };
          runner.parts.push(update, (last) => last.id === id);
          if (reply.isPaused) onSpeechPause?.(update);
          break;
        }
        case "done":
          transcript.end(reply.duration);
          if (feed?.failure) runner.fail(feed.failure.error);
          else runner.finish();
      }
    }

    const send = bridge.open<"listen">(
      { type: "listen", settings },
      { reply, fail: (error) => runner.fail(error), over: runner.over },
    );
    feed = new Feed(send, runner.over, onLevel);
    if (source && Symbol.asyncIterator in source) {
      isPulling = true;
      pump(source, sampleRate ?? DEFAULT_SAMPLE_RATE, feed);
      await started.promise;
    } else if (!worklet || typeof document === "undefined") {
      const place = worklet ? "a worker cannot open one" : "this is no browser";
      const problem = `Only a page has a microphone, and ${place}.`;
      const advice = "Give `listen` an async iterable of Float32Array.";
      throw new SottoError("microphone-unavailable", `${problem} ${advice}`);
    } else {
      const { ended } = feed;
      // Nobody is asked for the microphone on behalf of options that the model refuses.
      const stream = source ?? started.promise.then(() => openMicrophone(microphone, ended));
      await Promise.all([capture(stream, worklet, feed), started.promise]);
      isCapturing = true;
    }
    ready.resolve();
  });

  return Object.assign(runner.run, {
    ready: ready.promise,
    flush: () => feed?.control("flush"),
    pause: () => feed?.control("pause"),
    resume: () => feed?.control("resume"),
    stop(): void {
      // The source may be closed before its last sound has been taken.
      if (feed) feed.endedBy ??= "stop";
      if (isPulling) feed?.drain();
      else if (isCapturing) setTimeout(() => feed?.end(), CAPTURE_DELAY_MS);
      else feed?.end();
    },
  });
}

/** `undefined` if the first argument is the options, or absent. */
function toSource(first: unknown): LiveSource | undefined {
  if (first === undefined || first === null) return undefined;
  const kind = kindOf(first);
  if (kind === "MediaStream" || Symbol.asyncIterator in Object(first)) return first as LiveSource;
  if (kind === "Object") return undefined;
  throw new SottoError(
    "invalid-audio",
    `\`listen\` cannot take ${describe(first)}. Give it a MediaStream, an async iterable of ` +
      "Float32Array, or nothing for the microphone. `transcribe` takes whole recordings.",
  );
}
