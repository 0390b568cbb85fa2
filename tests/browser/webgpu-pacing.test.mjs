// The launches and submits of a model with a large encoder. Its arithmetic is skipped.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { inWorkers, largePasses } from "../support/adapters.mjs";
import { mountModels, openModel } from "../support/gpu-counts.mjs";
import { launch, WEBGPU } from "../support/index.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";

const config = {
  ...{ d_model: 256, encoder_layers: 12, encoder_ffn_dim: 1024, max_source_positions: 1500 },
  ...{
    encoder_attention_heads: 4,
    decoder_attention_heads: 4,
    decoder_layers: 1,
    max_target_positions: 10,
  },
};
const app = await launch({ flags: WEBGPU });
after(() => app.close());
mountModels(app);
for (const [file, bytes] of randomWhisper({ config })) app.mount(`/large/${file}`, bytes);
await inWorkers(app, [largePasses, 100]);
const { inPage } = await openModel(app, { kind: "speech", source: "/large/" });

/** Transcribes a whole window, and aborts at some submit or at the first token. It gives the launches of each submit. */
const submitsOf = (abortAt) =>
  inPage(async ({ model, clip }, abortAt) => {
    const [channel, abort, submits] = [new BroadcastChannel("submits"), new AbortController(), []];
    await new Promise((resolve) => setTimeout(resolve, 300));
    channel.onmessage = ({ data }) => {
      if (submits.push(data) === abortAt || data.some(([name]) => name === "Choose")) abort.abort();
    };
    const samples = Float32Array.from({ length: 29 * 16_000 }, (_, at) => clip[at % clip.length]);
    await model
      .transcribe(samples, { vad: false, language: "en", signal: abort.signal })
      .catch((error) => {
        if (!abort.signal.aborted) throw error;
      });
    await new Promise((resolve) => setTimeout(resolve, 1000));
    channel.close();
    return submits;
  }, abortAt);

test("a pass is many submits, and decode attention at 1,500 keys is 48 workgroups or more", async () => {
  const submits = await submitsOf();
  const has = (shader) => (launches) => launches.some(([name]) => name === shader);
  assert.ok(submits.filter(has("AttentionTile")).length >= 10);
  const steps = submits.filter(has("Choose"));
  assert.ok(steps.length > 0);
  for (const launches of steps) {
    const [, cross] = launches.filter(([name]) => name === "AttentionRow");
    assert.ok(cross[1] >= 48, `${launches}`);
  }
});

test("an abort during the encoder's pass takes effect within two submits", async () => {
  const { length } = await submitsOf(4);
  assert.ok(length >= 4 && length <= 6, `${length} submits`);
});
