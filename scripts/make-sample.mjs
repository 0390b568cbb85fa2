// Speaks www/src/sample.txt into www/src/sample.ogg, the demo's sample clip. The result is
// committed, so running the demo needs neither espeak-ng nor ffmpeg.

import { copyFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { convert, speech } from "./lib/audio.mjs";
import { root } from "./lib/paths.mjs";
import { main } from "./lib/process.mjs";
import { ensurePrograms } from "./lib/programs.mjs";

await main(async () => {
  await ensurePrograms(["espeak-ng", "ffmpeg"]);
  const sample = join(root, "www/src/sample");
  const wav = await speech(await readFile(`${sample}.txt`, "utf8"));
  const opus = await convert(wav, "ogg", ["-c:a", "libopus", "-b:a", "24k", "-bitexact"]);
  await copyFile(opus, `${sample}.ogg`);
});
