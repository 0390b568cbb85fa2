// Parakeet through the public API, as tiny random models. tests/speech-models has the real ones.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, beforeEach, test } from "node:test";
import { root } from "../../scripts/lib/paths.mjs";
import { fixture } from "../support/chat.mjs";
import { launch, WEBGPU } from "../support/index.mjs";
import { Origin } from "../support/origin.mjs";
import { parakeetGgml, randomParakeet } from "../support/random-parakeet.mjs";
import { assertProgress, MOUNTS, WEIGHTS } from "../support/stored.mjs";
import { assertCoded, assertOrdered, assertUpdates } from "../support/transcriber.mjs";

const mounts = { ...MOUNTS, "/clip.pcm": join(root, "crates/models/src/whisper/padding.pcm") };
const app = await launch({ flags: WEBGPU, mounts });
after(() => app.close());
beforeEach(() => inPage(({ disk }) => disk.clear()));
afterEach(() => assert.deepEqual(app.errors.splice(0), []));

function host(path, files = randomParakeet("tdt")) {
  const origin = new Origin(files);
  return Object.assign(origin, { url: app.mount(path, origin.handler) });
}
for (const name of ["tdt", "ctc"]) host(`/${name}`, randomParakeet(name));

/** `run` gets what page.mjs exports, `disk`, the reference's `clip`, and `use`, which lends it a model. */
async function inPage(run, argument) {
  const kit = await app.page.evaluateHandle(async () => {
    const kit = { ...(await import("/page.mjs")), disk: await import("/store.mjs") };
    const pcm = new Int16Array(await (await fetch("/clip.pcm")).arrayBuffer());
    const clip = Float32Array.from({ length: 107_777 }, (_, at) => pcm[at % pcm.length] / 32768);
    async function use(source, options, work) {
      const model = await kit.loadTranscriber(source, { device: "cpu", dtype: "f32", ...options });
      return work(model).finally(model.dispose);
    }
    return { ...kit, clip, use };
  });
  return kit.evaluate(run, argument);
}

const transcribe = (source, loading = {}, options = {}) =>
  inPage(
    ({ use, clip }, [source, loading, options]) => {
      const progress = [];
      const onProgress = (report) => progress.push(report);
      return use(source, { ...loading, onProgress }, async (model) => ({
        ...(await model.transcribe(clip, { vad: false, wordTimestamps: true, ...options })),
        info: model.info,
        progress,
      }));
    },
    [source, loading, options],
  );

function referenceText(name) {
  const { vocab } = JSON.parse(randomParakeet(name).get("tokenizer.json")).model;
  const pieces = fixture("parakeet")
    [name].at(-1)
    .emitted.map(([id]) => Object.keys(vocab)[id]);
  return pieces.join("").replaceAll(/<.*?>/g, "").replaceAll("▁", " ").trim();
}

for (const [name, language] of Object.entries({ tdt: "und", ctc: "en" })) {
  for (const device of ["cpu", "webgpu"]) {
    test(`at f32 on ${device}, ${name} gives the text of transformers`, async () => {
      const result = await transcribe(`/${name}/`, { device });
      assert.deepEqual([result.info.device, result.language], [device, language]);
      assert.equal(result.text, referenceText(name));
      assertOrdered(
        result.segments.flatMap(({ words }) => words),
        result.duration,
      );
    });
  }
}

test("each lower precision runs on both devices, with a vocabulary", async () => {
  for (const [device, dtype] of [
    ["cpu", "f16"],
    ["cpu", "q4"],
    ["webgpu", "q8"],
  ]) {
    const { info, text } = await transcribe("/tdt/", { device, dtype }, { vocabulary: ["rodi"] });
    assert.deepEqual([info.device, info.dtype], [device, dtype]);
    assert.ok(text.split(" ").length > 10, text);
  }
});

test("whisper.cpp's file loads, and stands in for the checkpoint on a hub that has it", async () => {
  assert.equal(
    (await transcribe(app.mount("/f32.bin", parakeetGgml("f32")))).text,
    referenceText("tdt"),
  );
  const origin = host("/own/nvidia/parakeet-tdt-0.6b-v3/resolve/main");
  const file = "/own/ggml-org/parakeet-GGUF/resolve/main/ggml-parakeet-tdt-0.6b-v3-q8_0.bin";
  app.mount(file, parakeetGgml("q8_0"));
  const small = await transcribe("nvidia/parakeet-tdt-0.6b-v3", { hub: "/own", dtype: "auto" });
  assert.deepEqual(origin.requests(WEIGHTS), []);
  assert.equal(small.text, (await transcribe("/tdt/", { dtype: "q8" })).text);
});

test("`language` keeps the text to its script, and other options are refused by name", async () => {
  assert.match(referenceText("tdt"), /[а-я]/);
  const german = await transcribe("/tdt/", {}, { language: "de-DE" });
  assert.equal(german.language, "de");
  assert.match(german.text, /^[a-z. ]{40,}$/);
  const [translate, prompt, japanese, french] = await inPage(async ({ use, clip, failureOf }) => {
    const refusals = (source, ...all) =>
      use(source, {}, (model) =>
        Promise.all(all.map((it) => failureOf(model.transcribe(clip, it)))),
      );
    const tdt = await refusals(
      "/tdt/",
      { task: "translate" },
      { prompt: "Hello" },
      { language: "ja" },
    );
    return [...tdt, ...(await refusals("/ctc/", { language: "fr" }))];
  });
  assertCoded(translate, "invalid-option", /cannot translate/);
  assertCoded(prompt, "invalid-option", /`vocabulary`/);
  assertCoded(japanese, "unknown-language", /Japanese/);
  assertCoded(french, "unknown-language", /French/);
});

test("live speech never retracts its stable text, past several windows", async () => {
  const { items, result } = await inPage(({ use, clip, collect, chunksOf }) =>
    use("/tdt/", {}, async (model) => {
      const run = model.listen(chunksOf(...Array(5).fill(clip)), { vad: false });
      return { items: await collect(run), result: await run };
    }),
  );
  assertUpdates(items, result);
  assert.ok(result.segments.at(-1).end > result.duration - 2, result.text);
});

test("the checkpoint is converted as it arrives, and that goes on after a cut and a reload", async () => {
  const origin = host("/cut");
  const { length } = origin.files.get(WEIGHTS);
  const stallAt = Math.floor(0.9 * length);
  origin.next(WEIGHTS, { cutAt: 3000 }, { cutAt: length >> 2 }, { stallAt });
  await inPage(
    ({ loadTranscriber }, [url, stallAt]) =>
      new Promise((resolve) => {
        const onProgress = ({ loaded }) => loaded >= stallAt && resolve();
        loadTranscriber(url, { device: "cpu", onProgress });
      }),
    [origin.url, stallAt],
  );
  await app.page.reload();
  const kept = await inPage(({ disk }) => disk.bytes());
  assert.ok(kept > length / 8 && kept < length / 3, `${kept} of ${length} bytes`);

  const resumed = await transcribe(origin.url, { dtype: "q8" });
  assert.ok(origin.moved(WEIGHTS) < 1.3, `${origin.moved(WEIGHTS)}`);
  assertProgress(resumed.progress, ["download", "prepare", "warmup"]);
  assert.deepEqual(resumed.segments, (await transcribe("/tdt/", { dtype: "q8" })).segments);
});

test("a checkpoint that is cut short or damaged is refused, and nothing of it is kept", async () => {
  const whole = randomParakeet("tdt").get(WEIGHTS);
  const damaged = Buffer.from(whole).fill(0xff, whole.length >> 1, (whole.length >> 1) + 64);
  for (const [index, [bytes, cause]] of [
    [whole.subarray(0, 100), /cut short/],
    [whole.subarray(0, whole.length - 1), /cut short/],
    [damaged, /finite|not a number/i],
  ].entries()) {
    const { url } = host(`/bad-${index}`, new Map([...randomParakeet("tdt"), [WEIGHTS, bytes]]));
    const [failure, kept] = await inPage(
      async ({ loadTranscriber, failureOf, disk }, url) => [
        await failureOf(loadTranscriber(url, { device: "cpu" })),
        await disk.bytes(),
      ],
      url,
    );
    assertCoded(failure, "invalid-model", cause);
    assert.equal(kept, 0);
  }
});
