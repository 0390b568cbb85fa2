"use client";

import type { ReactNode } from "react";
import { useDictation } from "sotto/react";

export function Dictation(): ReactNode {
  const { text, status, isListening, progress, error, start, stop } = useDictation();
  return (
    <>
      <button type="button" onClick={isListening ? stop : start}>
        {isListening ? "Stop" : "Dictate"}
      </button>
      <p>
        {progress && <progress aria-label="Model" value={progress.loaded} max={progress.total} />}{" "}
        <output>{error?.message ?? status}</output>
      </p>
      <p role="log">{text}</p>
    </>
  );
}
