// The checks of the text on the larger models, which have other habits than whisper-tiny:
// large-v3-turbo gives no probability of no speech, and encodes full windows, and Parakeet cannot be
// given the words to go on from.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { SAMPLE, speech } from "../support/index.mjs";
import {
  assertSays,
  assertUpdates,
  OTHER,
  SHORT,
  withTranscriber,
} from "../support/transcriber.mjs";

const { app, inPage } = await withTranscriber({ load: false, onDisk: true });
app.mount("/scenes.mjs", fileURLToPath(new URL("../support/scenes.mjs", import.meta.url)));
app.mount("/thanks.wav", await speech("Thank you."));

const PARAKEETS = ["tdt-0.6b-v3", "ctc-0.6b"].map((name) => `nvidia/parakeet-${name}`);
const WHISPERS = ["base", "small", "large-v3-turbo"].map((size) => `openai/whisper-${size}`);

for (const id of PARAKEETS) {
  test(`${id} gives every word of a long live utterance once`, async () => {
    const { items, result } = await inPage(async ({ loadTranscriber, samplesOf, collect }, id) => {
      const model = await loadTranscriber(id, { hub: "/hub", device: "cpu" });
      const [once, step] = [await samplesOf("/sample.ogg"), 8000];
      async function* spoken() {
        for (let at = 0; at < 3 * once.length; at += step) {
          const length = Math.min(step, 3 * once.length - at);
          yield Float32Array.from({ length }, (_, index) => once[(at + index) % once.length]);
          await new Promise((resolve) => setTimeout(resolve, 500));
        }
      }
      const run = model.listen(spoken(), { endSilenceMs: 2000 });
      return { items: await collect(run), result: await run.finally(model.dispose) };
    }, id);
    assertUpdates(items, result);
    assertSays(result, [SAMPLE.words, SAMPLE.words, SAMPLE.words].flat());
  });
}

for (const id of [...PARAKEETS, ...WHISPERS]) {
  test(`${id} keeps speech and invents none`, async () => {
    const [distant, thanks, ...noises] = await inPage(
      async ({ loadTranscriber, samplesOf }, id) => {
        const { join, gain, pause, music, kitchen } = await import("/scenes.mjs");
        const urls = ["/short.wav", "/other.wav", "/thanks.wav"];
        const [short, other, thanks] = await Promise.all(urls.map((url) => samplesOf(url)));
        const scenes = [
          join(short, gain(other, -35), pause(1), music(2)),
          thanks,
          music(20),
          kitchen(20),
        ];
        const model = await loadTranscriber(id, {
          hub: "/hub",
          device: "cpu",
        });
        return Promise.all(scenes.map((scene) => model.transcribe(scene))).finally(model.dispose);
      },
      id,
    );
    assertSays(distant, [SHORT, OTHER]);
    assertSays(thanks, "Thank you");
    for (const { text, gaps } of noises) assert.deepEqual([text, gaps], ["", []]);
  });
}
