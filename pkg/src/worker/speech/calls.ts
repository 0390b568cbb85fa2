/** The worker's side of `transcribe` and `listen`. */

import { SottoError } from "../../errors.js";
import type { FileSlice, Pcm, Span } from "../../media/types.js";
import * as platform from "../../platform/index.js";
import type { Calls, Recorded, SpeechSettings } from "../../protocol.js";
import { Semaphore } from "../../semaphore.js";
import type { Call } from "../call.js";
import type { Engine } from "../engine.js";
import { fetchBlob } from "../fetch.js";
import type { Ticket } from "../scheduler.js";
import { withPeaks } from "./peaks.js";
import { AHEAD, type Reader } from "./reader.js";
import { Session } from "./session.js";

/** The page is told of its backlog each time that this much audio has been taken. */
const TAKEN_SECONDS = 0.5;
/** How long the end of a stream waits for chunks that the worklet has sent before it. */
const LAST_CHUNKS_MS = 2000;

/** Each recording under way holds some audio in wasm memory, so further ones wait. */
const recordings = new Semaphore(() => 16);
/**
 * The CPU's memory has a fixed maximum. With whisper-tiny, a recording that is long or has a few
 * beams takes about 23 MB of it, and one with 16 beams about 40 MB.
 */
const onCpu = { heavy: new Semaphore(() => 6), wide: new Semaphore(() => 2) };
const LONG_SECONDS = 12;

function limitFor(settings: SpeechSettings, seconds = Infinity): Semaphore | undefined {
  const { beamSize = 1, vocabulary = [] } = settings;
  if (beamSize > 5) return onCpu.wide;
  // A vocabulary is searched for with a few beams.
  return seconds > LONG_SECONDS || beamSize > 2 || vocabulary.length > 0 ? onCpu.heavy : undefined;
}

export async function transcribe(
  engine: Engine,
  reader: Reader,
  { settings, audio, startSeconds, wantsPeaks, wantsAudio }: Calls["transcribe"]["request"],
  call: Call<"transcribe">,
  ticket: Ticket,
): Promise<void> {
  const session = new Session(engine, ticket, settings, call, startSeconds);
  try {
    // A file that is at hand is opened at once, so that a bad one does not wait to be refused.
    const atHand = "url" in audio ? undefined : await open(audio, reader, call);
    const queued = performance.now();
    await recordings.admit(async () => {
      ticket.timing.queueMs += performance.now() - queued;
      const opened = atHand ?? (await open(audio, reader, call));
      const ready = performance.now();
      const feed = async (): Promise<void> => {
        ticket.timing.queueMs += performance.now() - ready;
        const pieces = opened.pieces((span) => call.reply({ type: "lost", span }));
        const report = (peaks: number[]): void => call.reply({ type: "peaks", peaks });
        let sent = 0;
        try {
          for await (const piece of wantsPeaks ? withPeaks(pieces, report) : pieces) {
            if (wantsAudio) {
              if (sent++ >= AHEAD) await call.commands.next();
              call.reply({ type: "piece", pcm: piece });
            }
            await session.push(piece);
          }
        } finally {
          // Also before an error: the words that could be read are kept.
          await session.finish();
        }
      };
      const limit = engine.info.device === "cpu" && limitFor(settings, opened.duration);
      await (limit ? limit.admit(feed, call.cancelled) : feed());
    }, call.cancelled);
    call.reply({ type: "done", duration: session.seconds });
  } finally {
    await session.close();
  }
}

export async function listen(
  engine: Engine,
  { settings }: Calls["listen"]["request"],
  call: Call<"listen">,
  ticket: Ticket,
): Promise<void> {
  const session = new Session(engine, ticket, settings, call);
  let [reported, chunks, last] = [0, 0, Infinity];
  let worklet: MessagePort | undefined;
  try {
    for await (const command of call.commands) {
      if (command.type === "samples") {
        chunks++;
        await session.push(command.pcm);
      } else if (command.type === "flush") session.flush();
      else if (command.type === "connect") {
        worklet = command.port;
        worklet.onmessage = ({ data }) => call.commands.push(data);
      } else {
        last = command.chunks;
        if (chunks < last) setTimeout(() => call.commands.close(), LAST_CHUNKS_MS);
      }
      if (chunks >= last) break;
      if (session.seconds - reported < TAKEN_SECONDS) continue;
      reported = session.seconds;
      call.reply({ type: "taken", seconds: reported });
    }
    await session.finish();
    call.reply({ type: "done", duration: session.seconds });
  } catch (error) {
    // The words before a bad chunk are kept.
    await session.finish();
    throw error;
  } finally {
    worklet?.close();
    await session.close();
  }
}

interface Opened {
  duration?: number;
  pieces(onLoss: (span: Span) => void): AsyncIterable<Pcm> | Pcm[];
}

async function open(audio: Recorded, reader: Reader, call: Call<"transcribe">): Promise<Opened> {
  if ("pcm" in audio) {
    const duration = (audio.pcm.channels[0]?.length ?? 0) / audio.pcm.sampleRate;
    call.reply({ type: "opened", duration });
    return { duration, pieces: () => [audio.pcm] };
  }
  const opened = await reader.open(await fileOf(audio, call.cancelled));
  call.reply({ type: "opened", duration: opened.duration });
  return opened;
}

async function fileOf(
  audio: Exclude<Recorded, { pcm: Pcm }>,
  signal: AbortSignal,
): Promise<FileSlice> {
  if ("file" in audio) return audio.file instanceof Blob ? audio.file : new Blob([audio.file]);
  const url = new URL(audio.url);
  const file = url.protocol === "file:" ? platform.openLocal(url) : await fetchBlob(url, signal);
  if (file) return file;
  throw new SottoError(
    "invalid-audio",
    `There is no file ${decodeURI(url.pathname)}. Check the path.`,
  );
}
