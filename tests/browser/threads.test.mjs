// Threads in a cross-origin isolated page, and each precision on them.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { distDir } from "../../scripts/lib/paths.mjs";
import { ISOLATED, SAMPLE, serve, skipIn } from "../support/index.mjs";
import { randomGguf } from "../support/random-llm.mjs";
import { assertSays, withTranscriber } from "../support/transcriber.mjs";

const { app, inPage } = await withTranscriber({ load: false, headers: ISOLATED });
const worker = await readFile(`${distDir}/worker.js`, "utf8");
app.mount("/tiny.gguf", randomGguf("llama3"));

/** The package's worker on a device with so many `cores`. `inHelper` runs first in each helper. */
function patched(cores, inHelper = "") {
  return Buffer.from(`Object.defineProperty(navigator, "hardwareConcurrency", { value: ${cores} });
    if (self.name === "sotto-helper") { ${inHelper} }
    ${worker}`);
}

/** Loads a small language model with the package at `from`, and samples from it. */
const tryOut = (options, from = "/sotto") =>
  inPage(
    async (_, [options, from]) => {
      const { loadChat } = await import(`${from}/index.js`);
      const model = await loadChat("/tiny.gguf", { device: "cpu", ...options });
      const sampling = { maxTokens: 40, temperature: 1, seed: 1 };
      const { text } = await model.generate("Hello there. ".repeat(12), sampling);
      await model.dispose();
      return { text, ...model.info };
    },
    [options, from],
  );

const transcribeSample = () =>
  inPage(async ({ loadTranscriber }) => {
    const model = await loadTranscriber(undefined, { hub: "/hub", device: "cpu" });
    const result = await model.transcribe("/sample.ogg").finally(model.dispose);
    return { result, ...model.info };
  });

test("by default a model takes half the cores, from two to eight", async () => {
  for (const [cores, expected] of Object.entries({ 1: 1, 2: 2, 4: 2, 10: 5, 32: 8 })) {
    app.mount("/sotto/worker.js", patched(cores));
    const { threads, notes } = await tryOut({});
    assert.deepEqual([threads, notes], [expected, []], `${cores} cores`);
  }
});

test("more threads than cores are not used, with a note", async () => {
  app.mount("/sotto/worker.js", patched(3));
  const { threads, notes } = await tryOut({ threads: 1000 });
  assert.deepEqual([threads, notes], [3, ["Threads are limited to this device's cores: 3."]]);
});

for (const dtype of ["f32", "f16", "q8", "q4"]) {
  test(`at ${dtype}, the thread count changes no word, time or probability`, async () => {
    app.mount("/sotto/worker.js", patched(3));
    const transcribe = (threads) =>
      inPage(
        async ({ loadTranscriber }, options) => {
          const model = await loadTranscriber(undefined, { hub: "/hub", ...options });
          const transcript = await model.transcribe("/sample.ogg", { wordTimestamps: true });
          await model.dispose();
          return { transcript, info: [model.info.dtype, model.info.threads] };
        },
        { dtype, threads },
      );
    const [one, two] = [await transcribe(1), await transcribe(2)];
    assertSays(one.transcript, SAMPLE.words);
    assert.deepEqual(two, { ...one, info: [dtype, 2] });

    const [alone, shared] = [
      await tryOut({ dtype, threads: 1 }),
      await tryOut({ dtype, threads: 3 }),
    ];
    assert.ok(alone.text);
    assert.deepEqual(shared, { ...alone, dtype, threads: 3 });
  });
}

/** The titles of the browser's workers, once there are `count`. None may be another's child. */
async function untilWorkers(session, count) {
  const list = async () =>
    (await session.send("Target.getTargets")).targetInfos.filter(({ type }) => type === "worker");
  for (let tries = 0; (await list()).length !== count && tries < 300; tries++)
    await setTimeout(100);
  const found = await list();
  assert.equal(found.length, count, JSON.stringify(found));
  const children = found.filter(({ parentId }) => found.some((one) => one.targetId === parentId));
  assert.deepEqual(children, [], "Chromium may never end a parent, or free its memory.");
  return found.map(({ title }) => title).sort();
}

const measurable = skipIn("firefox", "its driver reports no CPU time and no parents");
test("the page starts each of a model's workers, and ends them all", measurable, async () => {
  app.mount("/sotto/worker.js", patched(2));
  const session = await app.page.context().browser().newBrowserCDPSession();
  await inPage(async (kit) => {
    kit.model = await kit.loadTranscriber(undefined, { hub: "/hub" });
  });
  assert.deepEqual(await untilWorkers(session, 3), ["sotto", "sotto-helper", "sotto-reader"]);
  await inPage(({ model }) => model.dispose());
  await untilWorkers(session, 0);
});

test(
  "an idle model's threads sleep, wake for the next call, and end with the model",
  measurable,
  async () => {
    app.mount("/sotto/worker.js", patched(4));
    const session = await app.page.context().browser().newBrowserCDPSession();
    const cpuSeconds = async () => {
      const { processInfo } = await session.send("SystemInfo.getProcessInfo");
      return processInfo.reduce(
        (sum, { type, cpuTime }) => sum + (type === "renderer") * cpuTime,
        0,
      );
    };
    const generate = () =>
      inPage(async ({ model }) => (await model.generate("Hi", { maxTokens: 20 })).text);
    await inPage(async (kit) => {
      kit.model = await kit.loadChat("/tiny.gguf", { device: "cpu", threads: 4 });
    });
    const first = await generate();
    await untilWorkers(session, 4);

    // The browser compiles in the background for a while. One spinning thread would never let up.
    let used = 1;
    for (let tries = 0; used > 0.05 && tries < 20; tries++) {
      const before = await cpuSeconds();
      await setTimeout(1000);
      used = (await cpuSeconds()) - before;
    }
    assert.ok(used <= 0.05, `${used} s of CPU in an idle second`);
    assert.equal(await generate(), first);
    await inPage(({ model }) => model.dispose());
    await untilWorkers(session, 0);
  },
);

test("threads work with the package on another origin, and in the plain module", async (t) => {
  const cdn = await serve({ headers: { "access-control-allow-origin": "*" } });
  t.after(() => cdn.close());
  cdn.mount("/sotto/worker.js", patched(2));
  for (const kind of ["js", "wasm"])
    cdn.mount(`/sotto/cpu-relaxed.${kind}`, `${distDir}/cpu.${kind}`);
  const from = `${cdn.url}/sotto`;
  const [alone, shared] = [await tryOut({ threads: 1 }, from), await tryOut({}, from)];
  assert.deepEqual(shared, { ...alone, threads: 2 });
});

test("if a helper cannot start, the model runs on one thread and says why", async () => {
  const silence = "await new Promise(() => {});";
  for (const fault of ["WebAssembly.Instance = undefined;", "throw new Error();", silence]) {
    app.mount("/sotto/worker.js", patched(2, fault));
    const { text, threads, notes } = await tryOut({});
    assert.deepEqual([text, threads], [(await tryOut({ threads: 1 })).text, 1]);
    assert.match(notes.join(), /did not start the others/);
  }
});

test("a page that is blocked while a helper starts keeps its threads", async () => {
  app.mount("/sotto/worker.js", patched(2));
  await inPage(() => {
    const Real = Worker;
    globalThis.Worker = new Proxy(Real, {
      construct(_, [url, options]) {
        if (options.name === "sotto-helper") {
          globalThis.Worker = Real;
          for (const end = performance.now() + 11_000; performance.now() < end; );
        }
        return new Real(url, options);
      },
    });
  });
  assert.equal((await tryOut({})).threads, 2);
});

test("a browser that refuses a large shared memory, as iOS does, is asked for less", async () => {
  const refuse = `WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
    construct(Memory, [sizes]) {
      if (sizes.maximum > 8192) throw new RangeError("Out of memory");
      return new Memory(sizes);
    },
  });`;
  app.mount("/sotto/worker.js", patched(2));
  const expected = await tryOut({});
  app.mount("/sotto/worker.js", Buffer.from(refuse + patched(2)));
  assert.deepEqual(await tryOut({}), expected);
});

test("after a helper traps, the model goes on with one thread", async () => {
  // It traps when it has done the item, so each is done twice.
  const trap = (after) => `const { Instance } = WebAssembly;
    let items = 0;
    WebAssembly.Instance = function (...args) {
      const { exports } = new Instance(...args);
      const work = (...item) => {
        exports.work(...item);
        if (++items > ${after}) throw new WebAssembly.RuntimeError();
      };
      return { exports: { ...exports, work } };
    };`;
  for (const after of [0, 3000]) {
    app.mount("/sotto/worker.js", patched(2, trap(after)));
    const { result, threads, notes } = await transcribeSample();
    assertSays(result, SAMPLE.words);
    assert.deepEqual([threads, notes], [1, ["One thread is used, because another failed."]]);
  }
});

test("helpers work on where an instance never learns that the memory has grown, as in Safari 26.2", async () => {
  const stale = `const { Instance } = WebAssembly;
    WebAssembly.Instance = function (module, imports) {
      const memory = Object.values(imports).find((it) => it.memory).memory;
      // Growing by nothing brings this thread's view up to date.
      const [{ exports }, pages] = [new Instance(module, imports), memory.grow(0)];
      const work = (...item) => {
        if (memory.grow(0) > pages) throw new WebAssembly.RuntimeError("Out of bounds memory access");
        exports.work(...item);
      };
      return { exports: { ...exports, work } };
    };`;
  app.mount("/sotto/worker.js", patched(2, stale));
  const { result, threads, notes } = await transcribeSample();
  assertSays(result, SAMPLE.words);
  assert.deepEqual([threads, notes], [2, []]);
});
