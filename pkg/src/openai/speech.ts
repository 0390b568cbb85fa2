/** `audio/speech`. */

import * as is from "../options.js";
import { toApiError, unsupported } from "./failures.js";
import type { Models } from "./models.js";
import type { Incoming } from "./request.js";
import { streamed } from "./streams.js";

/** OpenAI's `pcm` has no header, so its clients assume this rate. */
const SAMPLE_RATE = 24_000;
/** OpenAI's own limit. */
const INPUT = is.text(4096);
const FORMAT = is.oneOf("wav", "pcm", "mp3", "opus", "aac", "flac");

export async function speech(request: Incoming, models: Models): Promise<Response> {
  const params = await request.json();
  const input = params.required("input", INPUT);
  const speed = params.optional("speed", is.number(0.25, 4));
  const format = params.optional("response_format", FORMAT) ?? "wav";
  if (format !== "wav" && format !== "pcm") {
    throw unsupported("response_format", `there is no ${format} encoder. Ask for "wav" or "pcm".`);
  }
  params.refuse("instructions", "the voice has one manner of speaking.", "");
  params.refuse("stream_format", 'ask for "audio", which streams as "pcm".', "audio");
  params.ignore("model", "voice");
  params.refuseUnread();

  const options = { speed, outputSampleRate: SAMPLE_RATE, signal: request.signal };
  const run = (await models.get("voice")).synthesize(input, options);
  async function* pcm(): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    for await (const samples of run) yield toPcm16(samples);
  }
  try {
    if (format === "pcm") return await streamed(request, "audio/pcm", pcm());
    const data = toPcm16((await run).samples);
    const headers = { "content-type": "audio/wav" };
    return new Response(new Blob([wavHeader(data.length), data]), { headers });
  } catch (error) {
    throw toApiError(error, "input");
  }
}

function toPcm16(samples: Float32Array): Uint8Array<ArrayBuffer> {
  const level = (sample: number): number => Math.round(32_767 * Math.max(-1, Math.min(1, sample)));
  return new Uint8Array(Int16Array.from(samples, level).buffer);
}

/** Of 16-bit mono PCM. */
function wavHeader(dataBytes: number): Uint8Array<ArrayBuffer> {
  const header = new TextEncoder().encode("RIFF....WAVEfmt ....................data....");
  const view = new DataView(header.buffer);
  view.setUint32(4, header.length - 8 + dataBytes, true);
  view.setUint32(16, 16, true); // The size of "fmt ".
  view.setUint16(20, 1, true); // PCM.
  view.setUint16(22, 1, true); // Channels.
  view.setUint32(24, SAMPLE_RATE, true);
  view.setUint32(28, 2 * SAMPLE_RATE, true); // Bytes a second.
  view.setUint16(32, 2, true); // Bytes a frame.
  view.setUint16(34, 16, true); // Bits a sample.
  view.setUint32(40, dataBytes, true);
  return header;
}
