/** The worker's side of `transcribe` and `listen`. */

import type { Pcm, Span } from "../../media/types.js";
import type { Calls, Recorded } from "../../protocol.js";
import type { Call } from "../call.js";
import { fetchBlob } from "../fetch.js";
import { Gate } from "../gate.js";
import type { Ticket } from "../scheduler.js";
import type { SpeechEngine } from "./engine.js";
import { withPeaks } from "./peaks.js";
import { Session } from "./session.js";

/** The page hears of its backlog each time that this much audio has been taken. */
const TAKEN_SECONDS = 0.5;

/** Each recording under way holds some audio in wasm memory, so further ones wait. */
const recordings = new Gate(() => 16);

export async function transcribe(
  engine: SpeechEngine,
  { settings, audio, wantsPeaks }: Calls["transcribe"]["request"],
  call: Call<"transcribe">,
  ticket: Ticket,
): Promise<void> {
  const session = new Session(engine, ticket, settings, call);
  try {
    // A file that is at hand is opened at once, so that a bad one does not wait to be refused.
    const atHand = "url" in audio ? undefined : await open(audio, engine, call);
    const queued = performance.now();
    await recordings.admit(async () => {
      ticket.timing.queueMs += performance.now() - queued;
      const opened = atHand ?? (await open(audio, engine, call));
      const pieces = opened.pieces((span) => call.reply({ type: "lost", span }));
      const report = (peaks: number[]): void => call.reply({ type: "peaks", peaks });
      try {
        for await (const piece of wantsPeaks ? withPeaks(pieces, report) : pieces) {
          await session.push(piece);
        }
      } finally {
        // Also before an error: the words that could be read are kept.
        await session.finish();
      }
    }, call.cancelled);
    call.reply({ type: "done", duration: session.seconds });
  } finally {
    await session.close();
  }
}

export async function listen(
  engine: SpeechEngine,
  { settings }: Calls["listen"]["request"],
  call: Call<"listen">,
  ticket: Ticket,
): Promise<void> {
  const session = new Session(engine, ticket, settings, call);
  let reported = 0;
  try {
    for await (const command of call.commands) {
      if (command.type === "end") break;
      if (command.type === "flush") session.flush();
      else await session.push(command.pcm);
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
    await session.close();
  }
}

interface Opened {
  pieces(onLoss: (span: Span) => void): AsyncIterable<Pcm> | Pcm[];
}

async function open(
  audio: Recorded,
  { reader }: SpeechEngine,
  call: Call<"transcribe">,
): Promise<Opened> {
  if ("pcm" in audio) {
    const duration = (audio.pcm.channels[0]?.length ?? 0) / audio.pcm.sampleRate;
    call.reply({ type: "opened", duration });
    return { pieces: () => [audio.pcm] };
  }
  const file = "file" in audio ? audio.file : await fetchBlob(new URL(audio.url), call.cancelled);
  const opened = await reader.open(file);
  call.reply({ type: "opened", duration: opened.duration });
  return opened;
}
