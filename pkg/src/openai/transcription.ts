/** `audio/transcriptions` and `audio/translations`. */

import { type Run, type Segment, type Transcript, toSrt, toVtt } from "../index.js";
import * as is from "../options.js";
import { following } from "../speech/transcript.js";
import { invalid, toApiError, unsupported } from "./failures.js";
import type { Models } from "./models.js";
import { flag, listOf, type Params, text } from "./params.js";
import type { Incoming } from "./request.js";
import { json } from "./responses.js";
import { eventStream } from "./streams.js";
import { type Granularity, verbose } from "./verbose-transcript.js";

type Task = "transcribe" | "translate";

const FORMAT = is.oneOf("json", "text", "srt", "vtt", "verbose_json", "diarized_json");
/** `transcribe` would take a string for an address, and fetch it. */
const FILE = is.checked<Blob>("a file", (it) => ["File", "Blob"].includes(is.kindOf(it)));
const NO_SPEAKERS = "speakers are not told apart.";

export const transcription =
  (task: Task) =>
  async (request: Incoming, models: Models): Promise<Response> => {
    const { file, format, granularities, stream, hints } = readRequest(await request.form());
    const run = (await models.get("transcriber")).transcribe(file, {
      ...hints,
      task,
      // Subtitles are cut into cues by their words' times.
      wordTimestamps: format !== "json" && format !== "text",
      signal: request.signal,
    });
    try {
      if (stream) return await eventStream(request, events(run));
      const transcript = await run;
      const seconds = Math.ceil(transcript.duration);
      const usage = task === "transcribe" ? { type: "duration", seconds } : undefined;
      if (format === "json") return json({ text: transcript.text, usage });
      if (format === "verbose_json") {
        const language = task === "translate" ? "en" : transcript.language;
        return json({
          task,
          ...(await verbose({ ...transcript, language }, granularities)),
          usage,
        });
      }
      const write = { srt: toSrt, vtt: toVtt, text: () => `${transcript.text}\n` }[format];
      const headers = { "content-type": "text/plain; charset=utf-8" };
      return new Response(write(transcript), { headers });
    } catch (error) {
      // What is left to refuse is a translation by a model that cannot make one.
      throw toApiError(error, "model");
    }
  };

interface TranscriptionRequest {
  file: Blob;
  format: "json" | "text" | "srt" | "vtt" | "verbose_json";
  granularities: Granularity[];
  stream: boolean;
  hints: { language?: string; prompt?: string; vocabulary?: string[] };
}

function readRequest(params: Params): TranscriptionRequest {
  const file = params.required("file", FILE);
  const format = params.optional("response_format", FORMAT) ?? "json";
  if (format === "diarized_json") throw unsupported("response_format", NO_SPEAKERS);
  const granularities = params.optional(
    "timestamp_granularities",
    listOf(is.oneOf("word", "segment")),
  );
  if (granularities?.includes("word") && format !== "verbose_json") {
    throw invalid("timestamp_granularities", 'sent with a `response_format` of "verbose_json"');
  }
  const stream = params.optional("stream", flag) ?? false;
  if (stream && format !== "json" && format !== "text") {
    throw invalid("stream", 'sent with a `response_format` of "json" or "text"');
  }
  if (params.optional("temperature", is.number(0, 1))) {
    throw unsupported("temperature", "decoding starts at 0, and warms up only if it must. Send 0.");
  }
  const languages = params.optional("languages", listOf(text)) ?? [];
  if (languages.length > 1) throw unsupported("languages", "give one, or none to detect it.");
  const hints = {
    language: params.optional("language", is.text(100)) ?? languages[0],
    prompt: params.optional("prompt", text),
    vocabulary: params.optional("keywords", listOf(text)),
  };
  params.refuse("include", "the probabilities of tokens are not reported.");
  params.refuse("chunking_strategy", 'audio is always cut as with "auto".', "auto");
  params.refuse("known_speaker_names", NO_SPEAKERS);
  params.refuse("known_speaker_references", NO_SPEAKERS);
  params.ignore("model");
  params.refuseUnread();
  return { file, format, granularities: granularities ?? ["segment"], stream, hints };
}

async function* events(run: Run<Segment, Transcript>): AsyncGenerator<object> {
  let before = "";
  for await (const { text } of run) {
    yield { type: "transcript.text.delta", delta: following(before, text) };
    before = text || before;
  }
  yield { type: "transcript.text.done", text: (await run).text };
}
