import type { Listening, Transcriber } from "sotto";
import { buttons, setState } from "./controls.js";
import { find } from "./dom.js";
import { onFileDropped } from "./drop.js";
import { clock, duration, languageName } from "./format.js";
import { getTranscriber, recoverFrom } from "./model.js";
import { clearError, showError, showLevel, showProgress, showStatus } from "./status.js";
import { clearTranscript, showLine, transcriptText } from "./transcript.js";

type Job = (transcriber: Transcriber, signal: AbortSignal) => Promise<void>;

const SAMPLE = new URL("./sample.ogg", import.meta.url);

const player = find<HTMLAudioElement>("#player");
const picker = find<HTMLInputElement>("#file");

let current: AbortController | undefined;
let listening: Listening | undefined;

/** Runs one job at a time, loading the model first if need be. */
async function start(job: Job, audio?: File | URL): Promise<void> {
  if (current) return;
  current = new AbortController();
  const { signal } = current;
  const focused = document.activeElement;
  clearError();
  clearTranscript();
  offerPlayback(audio);
  setState("working");
  try {
    await job(await getTranscriber(signal), signal);
  } catch (error) {
    showStatus(signal.aborted ? "Cancelled" : "That did not work");
    if (!signal.aborted) showError(error);
    recoverFrom(error);
  } finally {
    current = listening = undefined;
    setState("idle");
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  }
}

/** The player appears once the browser has shown that it can play the audio. */
function offerPlayback(audio?: File | URL): void {
  player.hidden = true;
  URL.revokeObjectURL(player.src);
  if (audio) player.src = audio instanceof URL ? audio.href : URL.createObjectURL(audio);
  else player.removeAttribute("src");
  player.load();
}

function transcribe(audio: File | URL): Promise<void> {
  const message = `Transcribing ${audio instanceof File ? audio.name : "the sample"}`;
  return start(async (transcriber, signal) => {
    showProgress(message);
    const began = performance.now();
    const run = transcriber.transcribe(audio, {
      signal,
      onProgress({ seconds, totalSeconds }) {
        if (!totalSeconds) showProgress(message, clock(seconds));
        else
          showProgress(
            message,
            `${clock(seconds)} of ${clock(totalSeconds)}`,
            seconds / totalSeconds,
          );
      },
    });
    let id = 0;
    for await (const segment of run) showLine(id++, segment);
    const { text, language, duration: length } = await run;
    const taken = (performance.now() - began) / 1000;
    if (!text) return showStatus("No speech was found");
    const speed = `${(length / taken).toFixed(1)}× real time`;
    showStatus(
      `Done in ${duration(taken)}`,
      `${duration(length)} of ${languageName(language)}, ${speed}`,
    );
  }, audio);
}

const record: Job = async (transcriber, signal) => {
  showProgress("Waiting for the microphone");
  const run = transcriber.listen({ signal, onLevel: showLevel });
  await Promise.race([run.ready, run]);
  listening = run;
  setState("listening");
  showStatus("Listening");
  for await (const update of run) {
    showLine(update.id, update, update.isFinal ? update.text : update.stable);
  }
  const { text, duration: length } = await run;
  showStatus(text ? "Done" : "No speech was heard", `${duration(length)} recorded`);
};

function stop(run: Listening): void {
  run.stop();
  listening = undefined;
  setState("working");
  showProgress("Finishing the last words");
}

async function copy(): Promise<void> {
  await navigator.clipboard.writeText(transcriptText());
  buttons.copy.textContent = "Copied";
}

buttons.record.addEventListener("click", () => (listening ? stop(listening) : start(record)));
buttons.choose.addEventListener("click", () => picker.click());
buttons.sample.addEventListener("click", () => transcribe(SAMPLE));
buttons.cancel.addEventListener("click", () => current?.abort());
buttons.copy.addEventListener("click", () => copy().catch(showError));
picker.addEventListener("change", () => {
  const file = picker.files?.[0];
  // Emptied, so that choosing the same file again is a change.
  picker.value = "";
  if (file) transcribe(file);
});
player.addEventListener("loadedmetadata", () => {
  player.hidden = false;
});
onFileDropped(transcribe);
setState("idle");
