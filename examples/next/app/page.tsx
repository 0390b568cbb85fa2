import type { ReactNode } from "react";
import { Dictation } from "./dictation";
import { FileToText } from "./file-to-text";

// The two components share one model.
export default function Page(): ReactNode {
  return (
    <main>
      <h1>Speech to text</h1>
      <FileToText />
      <Dictation />
    </main>
  );
}
