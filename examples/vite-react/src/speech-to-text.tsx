import { type ChangeEvent, type ReactNode, useState } from "react";
import { useDictation, useTranscriber } from "sotto/react";

const LABELS = {
  idle: "",
  loading: "Loading the model",
  ready: "Ready",
  starting: "Listening",
  listening: "Listening",
  stopping: "Listening",
  error: "",
};

export function SpeechToText(): ReactNode {
  // The two hooks share one model.
  const { transcriber, progress } = useTranscriber();
  const dictation = useDictation();
  const [file, setFile] = useState<{ status: string; done: number; text?: string }>();
  const status = file?.status ?? dictation.error?.message ?? LABELS[dictation.status];
  const isBusy = status === "Transcribing";

  function transcribe({ target }: ChangeEvent<HTMLInputElement>): void {
    const audio = target.files?.[0];
    if (!audio || !transcriber) return;
    // Otherwise, choosing the same file again would fire no event.
    target.value = "";
    dictation.reset();
    setFile({ status: "Transcribing", done: 0 });
    transcriber
      .transcribe(audio, {
        onProgress: ({ seconds, totalSeconds }) =>
          setFile({ status: "Transcribing", done: totalSeconds ? seconds / totalSeconds : 0 }),
      })
      .then(({ text }) => setFile({ status: "Ready", done: 1, text }))
      .catch((error: Error) => setFile({ status: error.message, done: 0 }));
  }

  function toggle(): void {
    setFile(undefined);
    if (dictation.isListening) dictation.stop();
    else dictation.start();
  }

  return (
    <>
      <label>
        Audio file{" "}
        <input
          type="file"
          accept="audio/*,video/*"
          disabled={!transcriber || isBusy || dictation.isListening}
          onChange={transcribe}
        />
      </label>
      <button type="button" disabled={isBusy} onClick={toggle}>
        {dictation.isListening ? "Stop" : "Dictate"}
      </button>
      <p>
        <progress
          aria-label={status}
          value={file?.done ?? progress?.loaded ?? 0}
          max={progress?.total}
        />{" "}
        <output>{status}</output>
      </p>
      <p role="log">{file?.text ?? dictation.text}</p>
    </>
  );
}
