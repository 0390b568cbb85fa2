// The checks of the text on the larger Whisper models, which have other habits than whisper-tiny:
// large-v3-turbo gives no probability of no speech, and encodes full windows.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { speech } from "../support/index.mjs";
import { assertSays, OTHER, SHORT, withTranscriber } from "../support/transcriber.mjs";

const { app, inPage } = await withTranscriber({ load: false, onDisk: true });
app.mount("/scenes.mjs", fileURLToPath(new URL("../support/scenes.mjs", import.meta.url)));
app.mount("/thanks.wav", await speech("Thank you."));

for (const size of ["base", "small", "large-v3-turbo"]) {
  test(`whisper-${size} keeps speech and invents none`, async () => {
    const [distant, thanks, ...noises] = await inPage(
      async ({ loadTranscriber, samplesOf }, size) => {
        const { join, gain, pause, music, kitchen } = await import("/scenes.mjs");
        const urls = ["/short.wav", "/other.wav", "/thanks.wav"];
        const [short, other, thanks] = await Promise.all(urls.map((url) => samplesOf(url)));
        const scenes = [
          join(short, gain(other, -35), pause(1), music(2)),
          thanks,
          music(20),
          kitchen(20),
        ];
        const model = await loadTranscriber(`openai/whisper-${size}`, {
          hub: "/hub",
          device: "cpu",
        });
        return Promise.all(scenes.map((scene) => model.transcribe(scene))).finally(model.dispose);
      },
      size,
    );
    assertSays(distant, [SHORT, OTHER]);
    assertSays(thanks, "Thank you");
    for (const { text, gaps } of noises) assert.deepEqual([text, gaps], ["", []]);
  });
}
