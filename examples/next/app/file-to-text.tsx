"use client";

import { type ReactNode, useActionState } from "react";
import { useTranscriber } from "sotto/react";

export function FileToText(): ReactNode {
  const { transcriber } = useTranscriber();
  const [text, transcribe, isPending] = useActionState(async (_: string, form: FormData) => {
    try {
      return (await transcriber?.transcribe(form.get("audio") as File))?.text ?? "";
    } catch (error) {
      return (error as Error).message;
    }
  }, "");
  return (
    <form action={transcribe}>
      <label>
        Audio file <input name="audio" type="file" accept="audio/*,video/*" required />
      </label>
      <button type="submit" disabled={!transcriber || isPending}>
        Transcribe
      </button>
      <blockquote>{text}</blockquote>
    </form>
  );
}
