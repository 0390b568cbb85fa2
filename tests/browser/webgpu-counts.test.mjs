// What decoding asks of WebGPU, and that queueing it ahead changes no result.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { counted, inWorkers, slowReads } from "../support/adapters.mjs";
import { countCalls, mountModels, openModel, TINY, tokenSteps } from "../support/gpu-counts.mjs";
import { launch, WEBGPU } from "../support/index.mjs";

const app = await launch({ flags: WEBGPU });
after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
mountModels(app);

const SCHEMA = { type: "array", items: { type: "boolean" }, minItems: 3 };
const REPLIES = [
  {},
  { repetitionPenalty: 1.5, maxTokens: 40 },
  { temperature: 1, seed: 1 },
  { temperature: 2, topK: 20, topP: 0.9, minP: 0.01, repetitionPenalty: 1.2, seed: 2 },
  { jsonSchema: SCHEMA },
  { stop: ["e", "a"], maxTokens: 40 },
];
const sum = (steps, name) => steps.reduce((sum, step) => sum + step[name], 0);

function assertLean(steps, mostLaunches) {
  assert.ok(steps.length >= 20, `only ${steps.length} steps`);
  for (const { launches, submits, bytesRead, buffers, pipelines } of steps) {
    assert.ok(launches <= mostLaunches, `${launches} launches`);
    assert.deepEqual([submits, bytesRead, buffers, pipelines], [1, 12, 0, 0]);
  }
}

for (const dtype of ["f32", "q8"]) {
  test(`a Llama token at ${dtype} takes 5 launches a layer, one submit and 12 bytes`, async () => {
    const settings = { calls: 6, variants: REPLIES, options: { dtype } };
    const calls = await countCalls(app, TINY.chat, settings);
    assertLean(
      calls.flatMap((call) => tokenSteps(TINY.chat, call)),
      5 * TINY.chat.layers + 4,
    );
    assert.equal(calls[0].steps.length, calls[0].usage.completionTokens);
  });
}

test("a Whisper token takes 8 launches a layer, one submit and 12 bytes", async () => {
  const calls = await countCalls(app, TINY.speech, { calls: 3 });
  assertLean(
    calls.flatMap((call) => tokenSteps(TINY.speech, call)),
    8 * TINY.speech.layers + 8,
  );
});

for (const [name, model] of Object.entries(TINY)) {
  test(`a batch of ${name} calls takes the launches of one, and keeps its text`, async () => {
    await inWorkers(app, counted);
    const { inPage, close } = await openModel(app, model, { dtype: "f32" });
    const [alone, together] = await inPage(async ({ ask, call, model }) => {
      const [indices, options] = [[0, 1, 2, 3, 4, 5], { maxTokens: 30, temperature: 1, seed: 1 }];
      const measure = async (calls) => {
        await ask("counts");
        const texts = (await calls()).map(({ text }) => text);
        return { texts, ...(await ask("counts")), ...(await model.stats()) };
      };
      async function* inTurn() {
        for (const index of indices) yield call(index, options);
      }
      return [
        await measure(() => Array.fromAsync(inTurn())),
        await measure(() => Promise.all(indices.map((index) => call(index, options)))),
      ];
    }).finally(close);
    assert.deepEqual(together.texts, alone.texts);
    assert.ok(together.steps.length < alone.steps.length / 2, `${together.steps.length} steps`);
    const usual = ({ steps }) =>
      steps.map((step) => step.launches).sort((a, b) => a - b)[steps.length >> 1];
    assert.equal(usual(together), usual(alone));
  });
}

test("no length or option compiles a shader after the load", async () => {
  const variants = [{ beamSize: 3 }, { wordTimestamps: true }, { prompt: "ab ".repeat(9) }];
  for (const dtype of ["q4", "f16"]) {
    const calls = [
      ...(await countCalls(app, TINY.speech, { calls: 7, variants, options: { dtype } })),
      ...(await countCalls(app, TINY.chat, { calls: 7, variants: REPLIES, options: { dtype } })),
    ];
    assert.equal(
      sum(
        calls.flatMap(({ steps }) => steps),
        "pipelines",
      ),
      0,
    );
  }
});

test("once each length has been seen, calls make no buffer", async () => {
  const chats = await countCalls(app, TINY.chat, { calls: 150, variants: [{ maxTokens: 2 }] });
  for (const calls of [chats, await countCalls(app, TINY.speech, { calls: 21 })]) {
    assert.equal(
      sum(
        calls.slice(14).flatMap(({ steps }) => steps),
        "buffers",
      ),
      0,
    );
    assert.equal(calls.at(-1).bufferBytes, calls[13].bufferBytes);
  }
});

/** The results of some calls, and of the same calls again, when the cache holds their prompts. */
async function results(model, device, variants) {
  const { inPage, close } = await openModel(app, model, { device, dtype: "f32" });
  return inPage(async ({ call }, variants) => {
    const all = [];
    for (const [index, options] of [...variants.entries(), ...variants.entries()]) {
      const { text, finishReason, usage, segments } = await call(index, options);
      all.push({ text, finishReason, usage, segments });
    }
    return all;
  }, variants).finally(close);
}

test("every way to choose tokens gives the CPU's result, however slow reads are", async () => {
  const speech = [{}, { beamSize: 3 }, { prompt: "ab", language: "de" }];
  for (const [model, variants] of [
    [TINY.chat, REPLIES],
    [TINY.speech, speech],
  ]) {
    await inWorkers(app);
    const expected = await results(model, "cpu", variants);
    assert.deepEqual(await results(model, "webgpu", variants), expected);
    await inWorkers(app, [slowReads, 100]);
    assert.deepEqual(await results(model, "webgpu", variants), expected);
  }
});

test("steps are queued ahead of a read: further where reads are slow", async () => {
  const deepest = async (standIns) => {
    const settings = { calls: 1, variants: [{ maxTokens: 40 }], standIns };
    const [{ steps }] = await countCalls(app, TINY.chat, settings);
    return Math.max(...steps.map(({ readsUnderWay }) => readsUnderWay));
  };
  assert.ok((await deepest([])) >= 2);
  assert.ok((await deepest([[slowReads, 100]])) >= 16);
});

test("a reply that is left with steps queued leaves the cache right for the next", async () => {
  await inWorkers(app, [slowReads, 100]);
  const followUp = async (device) => {
    const { inPage, close } = await openModel(app, TINY.chat, { device, dtype: "f32" });
    return inPage(async ({ model }) => {
      let prompt = "Once upon a time";
      for await (const part of model.generate(prompt, { maxTokens: 100 })) {
        prompt += part;
        if (prompt.length > 40) break;
      }
      return (await model.generate(prompt, { maxTokens: 20 })).text;
    }).finally(close);
  };
  assert.equal(await followUp("webgpu"), await followUp("cpu"));
});
