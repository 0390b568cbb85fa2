/** The page's side of `transcribe`. */

import type { Bridge } from "../bridge.js";
import { SottoError } from "../errors.js";
import { absolute } from "../loading/resolve.js";
import type { Pcm } from "../media/types.js";
import { describe, kindOf, readOptions } from "../options.js";
import * as platform from "../platform/index.js";
import type { Calls, Recorded } from "../protocol.js";
import { type Run, Runner } from "../run.js";
import { DEFAULT_SAMPLE_RATE, TRANSCRIBE } from "./options.js";
import { TranscriptBuilder } from "./transcript.js";
import type { Segment, Transcript } from "./types.js";

export function transcribe(
  bridge: Bridge,
  input: unknown,
  given: unknown,
): Run<Segment, Transcript> {
  const transcript = new TranscriptBuilder();
  const runner = new Runner<Segment, Transcript>(() => transcript.build());
  runner.start(async () => {
    bridge.closed.throwIfAborted();
    const options = readOptions(given, TRANSCRIBE);
    const { sampleRate, startSeconds, signal, onProgress, onWaveform, onAudio, ...settings } =
      options;
    runner.obey(signal);
    const audio = toRecorded(input, sampleRate ?? DEFAULT_SAMPLE_RATE);
    let totalSeconds: number | undefined;

    function reply(reply: Calls["transcribe"]["reply"]): void {
      switch (reply.type) {
        case "started":
          transcript.language = reply.language;
          break;
        case "opened":
          totalSeconds = reply.duration;
          transcript.duration = totalSeconds ?? 0;
          onProgress?.({ seconds: 0, totalSeconds });
          break;
        case "peaks":
          onWaveform?.(reply.peaks);
          break;
        case "piece":
          send({ type: "taken" });
          onAudio?.(reply.pcm);
          break;
        case "lost":
          transcript.addGap({ ...reply.span, reason: "damaged" });
          break;
        case "segment":
          transcript.add(reply.segment, reply.language);
          runner.parts.push(reply.segment);
          break;
        case "gap":
          transcript.addGap({ ...reply.gap, reason: "unintelligible" });
          break;
        case "progress":
          // A file's header may understate its length.
          if (totalSeconds !== undefined) totalSeconds = Math.max(totalSeconds, reply.seconds);
          onProgress?.({ seconds: reply.seconds, totalSeconds });
          break;
        case "done":
          transcript.end(reply.duration);
          onProgress?.({ seconds: transcript.duration, totalSeconds: transcript.duration });
          runner.finish();
      }
    }

    function fail(error: unknown): void {
      if (error instanceof SottoError && error.code === "damaged-audio") {
        runner.fail(new SottoError(error.code, error.message, { transcript: transcript.build() }));
      } else runner.fail(error);
    }

    let moved = "pcm" in audio ? buffersOf(audio.pcm) : [];
    if ("file" in audio && !platform.canPostBlobs) {
      audio.file = await (audio.file as Blob).arrayBuffer().catch(unreadable);
      moved = [audio.file];
      if (runner.over.aborted) return;
    }
    const [wantsPeaks, wantsAudio] = [onWaveform !== undefined, onAudio !== undefined];
    const send = bridge.open<"transcribe">(
      { type: "transcribe", settings, audio, startSeconds, wantsPeaks, wantsAudio },
      { reply, fail, over: runner.over },
      moved,
    );
  });
  return runner.run;
}

/** Samples and bytes are copied now, so the caller may go on to change them. */
function toRecorded(input: unknown, sampleRate: number): Recorded {
  switch (kindOf(input)) {
    case "Blob":
    case "File":
      return { file: input as Blob };
    case "ArrayBuffer":
    case "SharedArrayBuffer":
    case "Uint8Array":
      return { file: toBlob(attached(input as ArrayBuffer | Uint8Array)) };
    case "String":
    case "URL":
      return { url: absolute("The audio's address", String(input)).href };
    case "AudioBuffer":
      return { pcm: toPcm(input as AudioBuffer) };
    case "Float32Array":
      return { pcm: { channels: [new Float32Array(attached(input as Float32Array))], sampleRate } };
    default:
      throw new SottoError(
        "invalid-audio",
        `\`transcribe\` cannot take ${describe(input)}. Give it a Blob, a URL, a file's bytes, ` +
          "an AudioBuffer, or a Float32Array of samples from -1 to 1. `listen` takes streams.",
      );
  }
}

/** An array that was transferred away is empty, and throws when it is read. */
function attached<Data extends { byteLength: number }>(data: Data): Data {
  if (data.byteLength > 0) return data;
  const causes =
    "Check that the recording worked, and that the array was not transferred (detached).";
  throw new SottoError("empty-audio", `There are no samples: the array holds 0 bytes. ${causes}`);
}

function unreadable(cause: unknown): never {
  const message = `The Blob cannot be read (${cause}). Give the file's path instead.`;
  throw new SottoError("invalid-audio", message, { cause });
}

function toBlob(data: ArrayBuffer | Uint8Array): Blob {
  const bytes = ArrayBuffer.isView(data) ? data : new Uint8Array(data);
  const buffer = bytes.buffer as ArrayBuffer;
  // A Blob refuses memory that is shared or resizable.
  const isPlain = kindOf(buffer) === "ArrayBuffer" && !buffer.resizable;
  return new Blob([(isPlain ? bytes : bytes.slice()) as Uint8Array<ArrayBuffer>]);
}

function toPcm(buffer: AudioBuffer): Pcm {
  const channel = (_: unknown, index: number): Float32Array => buffer.getChannelData(index).slice();
  const channels = Array.from({ length: buffer.numberOfChannels }, channel);
  return { channels, sampleRate: buffer.sampleRate };
}

function buffersOf({ channels }: Pcm): Transferable[] {
  return channels.map((channel) => channel.buffer);
}
