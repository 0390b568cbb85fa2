// Synthesises the project's own speech: the app's sample clip, from its text, and the
// phrase that Whisper's stored padding follows. Both are committed, so building needs neither
// espeak-ng nor ffmpeg.

import { copyFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { convert, speech } from "./lib/audio.mjs";
import { root } from "./lib/paths.mjs";
import { main } from "./lib/process.mjs";
import { ensurePrograms } from "./lib/programs.mjs";

await main(async () => {
  await ensurePrograms(["espeak-ng", "ffmpeg"]);
  const sample = join(root, "www/src/sample/speech");
  const wav = await speech(await readFile(`${sample}.txt`, "utf8"));
  const opus = await convert(wav, "ogg", ["-c:a", "libopus", "-b:a", "24k", "-bitexact"]);
  await copyFile(opus, `${sample}.ogg`);

  const raw = ["-t", "1.25", "-ar", "16000", "-f", "s16le"];
  const phrase = await convert(await speech("Good morning to you."), "pcm", raw);
  await copyFile(phrase, join(root, "crates/models/src/whisper/padding.pcm"));
});
