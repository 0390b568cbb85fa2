// `listen` with chunks of samples. The sources wait for events and never for a clock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SAMPLE } from "../support/index.mjs";
import {
  assertCoded,
  assertNear,
  assertOrdered,
  assertSays,
  assertUpdates,
  OTHER,
  SHORT,
  withTranscriber,
} from "../support/transcriber.mjs";

const { inPage, assertServes } = await withTranscriber();
await inPage(async (kit) => {
  const urls = { sample: "/sample.ogg", short: "/short.wav", other: "/other.wav" };
  for (const [name, url] of Object.entries(urls)) kit[name] = await kit.samplesOf(url);
});

const finalsOf = (parts) => parts.filter(({ isFinal, text }) => isFinal && text);

test("partials come as the speech does, and their stable text grows", async () => {
  const { parts, result } = await inPage(({ model, sample, follow, until }) => {
    async function* source() {
      for (let at = 0; at < sample.length; at += 24_000) {
        const count = live.parts.length;
        yield sample.subarray(at, at + 24_000);
        if (at + 24_000 < sample.length) await until(() => live.parts.length > count);
      }
    }
    const live = follow(model.listen(source(), { endSilenceMs: 1500 }));
    return live.done;
  });
  assertUpdates(parts, result);
  assertSays(result, SAMPLE.words);
  assert.equal(result.language, "en");
  const partials = parts.filter(({ isFinal }) => !isFinal);
  assert.ok(partials.length >= 4);
  assert.ok(new Set(partials.map(({ stable }) => stable)).size >= 3);
});

test("a pause ends an utterance while the source goes on", async () => {
  const { parts, result, starts, seconds } = await inPage(async (kit) => {
    const { model, short, other, silence, chunksOf, follow, until } = kit;
    async function* source() {
      yield* chunksOf(silence(2), short, silence(3));
      await until(() => live.parts.some(({ isFinal }) => isFinal));
      yield* chunksOf(other);
    }
    let starts = 0;
    const options = { wordTimestamps: true, onSpeechStart: () => starts++ };
    const live = follow(model.listen(source(), options));
    return {
      ...(await live.done),
      starts,
      seconds: [short, other].map(({ length }) => length / 16000),
    };
  });
  assertUpdates(parts, result);
  const finals = finalsOf(parts);
  assert.deepEqual([finals.length, starts], [2, 2]);
  assertSays(finals[0], SHORT);
  assertSays(finals[1], OTHER);
  assertNear(finals[0].start, 2, 0.3);
  assertNear(finals[1].start, 5 + seconds[0], 0.3);
  assertNear(result.duration, 5 + seconds[0] + seconds[1], 0.001);
  const timed = finals.flatMap(({ words }) => words);
  assertSays({ text: timed.map(({ text }) => text).join(" ") }, [SHORT, OTHER]);
  assertOrdered(timed, result.duration);
});

test("`endSilenceMs` holds an utterance over a shorter pause", async () => {
  const result = await inPage(({ model, short, other, silence, chunksOf }) =>
    model.listen(chunksOf(short, silence(0.5), other), { endSilenceMs: 2000 }),
  );
  assert.equal(result.segments.length, 1);
  assertSays(result, [SHORT, OTHER]);
});

test("`sampleRate` is that of the chunks, which may share one array", async () => {
  const result = await inPage(async ({ model, samplesOf }) => {
    const [samples, chunk] = [await samplesOf("/short.wav", 44100), new Float32Array(128)];
    async function* source() {
      for (let at = 0; at < samples.length; at += chunk.length) {
        chunk.set(samples.subarray(at, at + chunk.length));
        yield chunk;
      }
    }
    return model.listen(source(), { sampleRate: 44100 });
  });
  assertSays(result, SHORT);
});

test("silence gives levels and nothing else, and no audio gives an empty transcript", async () => {
  const { parts, result, levels, starts, none } = await inPage(async (kit) => {
    const { model, chunksOf, silence, follow } = kit;
    let starts = 0;
    const levels = [];
    const options = { onLevel: (rms) => levels.push(rms), onSpeechStart: () => starts++ };
    const seen = await follow(model.listen(chunksOf(silence(60)), options)).done;
    return { ...seen, levels, starts, none: await model.listen(chunksOf()) };
  });
  assert.deepEqual([parts, result.text, starts], [[], "", 0]);
  assert.deepEqual(levels, Array(600).fill(0));
  assertNear(result.duration, 60, 0.001);
  assert.deepEqual(none, {
    text: "",
    language: "und",
    duration: 0,
    segments: [],
    gaps: [],
    endedBy: "source",
  });
});

test("`flush` finalises at once and keeps listening", async () => {
  const { parts, result } = await inPage(({ model, short, other, follow, until }) => {
    async function* source() {
      yield short;
      run.flush();
      await until(() => live.parts.some(({ isFinal }) => isFinal));
      run.flush();
      yield other;
    }
    const run = model.listen(source(), { endSilenceMs: Infinity });
    const live = follow(run);
    return live.done;
  });
  assertUpdates(parts, result);
  assert.equal(finalsOf(parts).length, 2);
  assertSays(result, [SHORT, OTHER]);
});

test("what is said between `pause` and `resume` is not heard, and times stay true", async () => {
  const { result, resumed } = await inPage(async ({ model, short, sample, other }) => {
    async function* source() {
      yield short;
      run.pause();
      yield sample;
      run.resume();
      yield other;
    }
    const run = model.listen(source());
    return { result: await run, resumed: (short.length + sample.length) / 16000 };
  });
  assertSays(result, [SHORT, OTHER]);
  assertNear(result.segments.at(-1).start, resumed, 0.3);
});

test("`stop` flushes the last words, and closes a source that is still waiting", async () => {
  const { parts, result, closed } = await inPage(async ({ model, short, follow, never }) => {
    let [asked, closed] = [0, 0];
    const iterator = {
      async next() {
        if (asked++ === 0) return { value: short };
        run.stop();
        return never();
      },
      return: async () => closed++,
    };
    const source = { [Symbol.asyncIterator]: () => iterator };
    const run = model.listen(source, { endSilenceMs: Infinity });
    const seen = await follow(run).done;
    for (const control of ["stop", "flush", "pause", "resume"]) run[control]();
    return { ...seen, closed };
  });
  assertUpdates(parts, result);
  assertSays(result, SHORT);
  assert.equal(closed, 1);
});

test("`stop` keeps the chunks that were pushed just before it", async () => {
  const result = await inPage(async ({ model, short, other, silence }) => {
    let source;
    const run = model.listen(new ReadableStream({ start: (controller) => (source = controller) }));
    await run.ready;
    for (const chunk of [short, silence(6), other]) source.enqueue(chunk);
    run.stop();
    return run;
  });
  assertSays(result, [SHORT, OTHER]);
});

test("a late iterator gets the finals and no stale partial", async () => {
  const parts = await inPage(async ({ model, short, other, silence, chunksOf, collect }) => {
    const run = model.listen(chunksOf(short, silence(2), other));
    await run;
    return collect(run);
  });
  assert.deepEqual(
    parts.map(({ isFinal }) => isFinal),
    [true, true],
  );
});

test("leaving the loop keeps the words so far, and stops an endless source", async () => {
  const { update, result } = await inPage(async ({ model, short, silence, until }) => {
    let isClosed = false;
    async function* source() {
      try {
        yield short;
        for (;;) yield silence(1);
      } finally {
        isClosed = true;
      }
    }
    const run = model.listen(source());
    let update;
    for await (update of run) break;
    await until(() => isClosed);
    return { update, result: await run };
  });
  assert.ok(update.text);
  assert.equal(result.text, update.text);
  await assertServes();
});

test("an abort rejects with the signal's reason", async () => {
  const reason = await inPage(({ model, sample, chunksOf }) => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onSpeechStart: () => controller.abort("enough") };
    return model.listen(chunksOf(sample), options).catch((reason) => reason);
  });
  assert.equal(reason, "enough");
  await assertServes();
});

for (const [fault, code, advice] of [
  ["throws", undefined, /^the caller's own$/],
  ["yields NaN", "invalid-audio", /NaN.*finite/],
  ["yields integers", "invalid-audio", /Int16Array.*Float32Array/],
  ["yields a detached array", "invalid-audio", /detached/],
]) {
  test(`a source that ${fault} fails the run, after the words before`, async () => {
    const { parts, failure } = await inPage(async ({ model, short, follow, failureOf }, fault) => {
      async function* source() {
        yield short;
        if (fault === "throws") throw new Error("the caller's own");
        const chunk = fault === "yields integers" ? new Int16Array(9) : Float32Array.of(Number.NaN);
        if (fault.includes("detached")) structuredClone(null, { transfer: [chunk.buffer] });
        yield chunk;
      }
      const { parts, done } = follow(model.listen(source()));
      return { parts, failure: await failureOf(done) };
    }, fault);
    assert.equal(failure.code, code);
    assert.match(failure.message, advice);
    assert.ok(parts.at(-1).isFinal);
    assertSays(parts.at(-1), SHORT);
    await assertServes();
  });
}

test("`endedBy` tells a source that ended from one that was stopped", async () => {
  const causes = await inPage(async ({ model, chunksOf, silence, never }) => {
    async function* endless() {
      yield await never();
    }
    const runs = [model.listen(chunksOf(silence(1))), model.listen(endless())];
    runs[1].stop();
    return (await Promise.all(runs)).map(({ endedBy }) => endedBy);
  });
  assert.deepEqual(causes, ["source", "stop"]);
});

test("a bad source or option rejects `ready` too", async () => {
  const [samples, language, silence] = await inPage(({ model, short, chunksOf, failureOf }) => {
    const runs = [
      model.listen(short),
      model.listen(chunksOf(short), { language: "Klingon" }),
      model.listen(chunksOf(short), { endSilenceMs: -1 }),
    ];
    return Promise.all(runs.map(({ ready }) => failureOf(ready)));
  });
  assertCoded(samples, "invalid-audio", /MediaStream.*`transcribe`/);
  assertCoded(language, "unknown-language", /Klingon/);
  assertCoded(silence, "invalid-option", /`endSilenceMs`/);
});
