// A GPU that fails after the model has loaded.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { FAST_GPU, faults, inWorkers, noErrorAttribute } from "../support/adapters.mjs";
import { mountModels, openModel, TINY } from "../support/gpu-counts.mjs";
import { launch, WEBGPU } from "../support/index.mjs";

const app = await launch({ flags: WEBGPU });
after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
mountModels(app);
await inWorkers(app, ...FAST_GPU, noErrorAttribute, faults);

/**
 * Makes a call, and then one after each of `script`'s faults has been set.
 * @returns For each of those, the device that gave the first call's text again, or the error's code.
 */
async function outcomes(model, device, script) {
  const { inPage, close } = await openModel(app, model, { device, dtype: "f32" });
  const earlier = app.requests.length;
  const result = await inPage(async ({ ask, call, model }, script) => {
    const [{ text }, all] = [await call(0), []];
    const bytes = [(await model.stats()).memoryBytes];
    for (const fault of script) {
      if (fault) await ask("faults", fault);
      const same = (later) => (later.text === text ? model.info.device : later.text);
      all.push(await call(0).then(same, ({ code, message }) => code ?? message));
      bytes.push((await model.stats()).memoryBytes);
    }
    return { all, bytes, notes: model.info.notes };
  }, script).finally(close);
  const fetched = app.requests.slice(earlier).map(({ path }) => path);
  return { ...result, fetched: fetched.toSorted() };
}

const during = (fault) => ({ fault, after: 5 });
const again = (fault) => ({ ...during(fault), onNext: true });
const idle = (fault) => ({ fault, after: 0 });

for (const model of Object.values(TINY)) {
  test(`each fault fails the ${model.kind} call in flight, and the next one works`, async () => {
    const codes = {
      lost: "device-failed",
      memory: "out-of-memory",
      internal: "device-failed",
      dropped: "device-failed",
    };
    const script = Object.keys(codes).flatMap((fault) => [during(fault), undefined]);
    const { all, fetched, bytes } = await outcomes(model, "webgpu", script);
    assert.deepEqual(
      all,
      Object.values(codes).flatMap((code) => [code, "webgpu"]),
    );
    assert.deepEqual(fetched, []);
    assert.ok(bytes.at(-1) < 1.5 * bytes[0], `${bytes}`);
  });

  test(`a ${model.kind} model whose device is lost between calls fails none`, async () => {
    const { all } = await outcomes(model, "auto", [idle("lost"), idle("lost"), idle("lost")]);
    assert.deepEqual(all, ["webgpu", "webgpu", "webgpu"]);
  });

  test(`auto moves a ${model.kind} model to the CPU when the GPU is gone`, async () => {
    const { all, notes, fetched } = await outcomes(model, "auto", [during("gone"), undefined]);
    assert.deepEqual(all, ["device-failed", "cpu"]);
    assert.match(notes[0], /^The CPU is used because WebGPU failed/);
    assert.deepEqual(fetched, []);
  });
}

test("auto gives up on a GPU that fails two calls in a row, and on no other", async () => {
  const script = [during("lost"), undefined, during("nonsense"), again("nonsense"), undefined];
  const { all, notes } = await outcomes(TINY.chat, "auto", script);
  assert.deepEqual(all, ["device-failed", "webgpu", "device-failed", "device-failed", "cpu"]);
  assert.match(notes[0], /two calls in a row/);
});

test("a model that was told to use WebGPU waits for it to come back", async () => {
  const { all } = await outcomes(TINY.chat, "webgpu", [idle("gone"), undefined, idle("back")]);
  assert.deepEqual(all, ["webgpu-unavailable", "webgpu-unavailable", "webgpu"]);
});

test("the replies under way fail, and one that waits for a place does not", async () => {
  const { inPage, close } = await openModel(app, TINY.chat, { batching: { maxBatchSize: 2 } });
  const states = await inPage(async ({ ask, call }) => {
    await ask("faults", { fault: "lost", after: 5 });
    return (await Promise.allSettled([call(0), call(1), call(2)])).map(({ status }) => status);
  }).finally(close);
  assert.deepEqual(states, ["rejected", "rejected", "fulfilled"]);
});

test("live speech ends with the error, even after another call has replaced its device", async () => {
  const { inPage, close } = await openModel(app, TINY.speech);
  const [first, second, { code }] = await inPage(async ({ ask, call, clip, model, failureOf }) => {
    const texts = [(await call(0)).text];
    let speak;
    async function* source() {
      yield await new Promise((resolve) => {
        speak = resolve;
      });
    }
    const live = failureOf(model.listen(source(), { vad: false }));
    await model.stats();
    await ask("faults", { fault: "lost", after: 0 });
    texts.push((await call(0)).text);
    speak(clip);
    return [...texts, await live];
  }).finally(close);
  assert.deepEqual([second, code], [first, "device-failed"]);
});
