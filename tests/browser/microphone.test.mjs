// `listen` with a microphone or a MediaStream. A busy machine drops a little of such audio, so
// these tests look for a few of the words. listen.test.mjs checks them all.

import assert from "node:assert/strict";
import { test } from "node:test";
import { convert, SAMPLE, skipIn } from "../support/index.mjs";
import { assertCoded, assertUpdates, attach, withTranscriber } from "../support/transcriber.mjs";

const HEARD = /your own|computer|anyone else/i;
const spoken = await convert(SAMPLE.audio, "wav", ["-af", "apad=pad_dur=1"]);
const { app, inPage, assertServes } = await withTranscriber({ microphone: spoken });

// Notes each microphone and audio context that is opened.
await inPage((kit) => {
  const [tracks, contexts] = [[], []];
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (constraints) => {
    const stream = await open(constraints);
    tracks.push(...stream.getTracks());
    return stream;
  };
  globalThis.AudioContext = class extends AudioContext {
    constructor() {
      super();
      contexts.push(this);
    }
  };
  Object.assign(kit, { tracks, contexts });
});

/** The library has opened `count` microphones since the last check, and holds nothing now. */
async function assertClosed(count) {
  const states = await inPage(async ({ tracks, contexts, until }, count) => {
    await until(() => tracks.length >= count && contexts.every(({ state }) => state === "closed"));
    return tracks.splice(0).map(({ readyState }) => readyState);
  }, count);
  assert.deepEqual(states, Array(count).fill("ended"));
}

test("the microphone is transcribed with no request, and closed afterwards", async () => {
  const count = app.requests.length;
  const seen = await inPage(async ({ model, tracks, follow, until }, heard) => {
    const levels = [];
    let starts = 0;
    const run = model.listen({
      microphone: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
      onLevel: (rms) => levels.push(rms),
      onSpeechStart: () => starts++,
    });
    const { parts, done } = follow(run);
    await run.ready;
    const settings = tracks[0].getSettings();
    await until(() => parts.some(({ stable, isFinal }) => !isFinal && heard.test(stable)));
    run.stop();
    return { ...(await done), levels, starts, settings, isIsolated: crossOriginIsolated };
  }, HEARD);
  assertUpdates(seen.parts, seen.result);
  assert.match(seen.result.text, HEARD);
  assert.ok(seen.starts > 0);
  assert.ok(seen.levels.every((rms) => rms >= 0 && rms <= 1));
  assert.ok(seen.levels.some((rms) => rms > 0.02));
  assert.deepEqual([seen.settings.echoCancellation, seen.isIsolated], [false, false]);
  assert.deepEqual(app.requests.slice(count), []);
  await assertClosed(1);
});

test("`flush`, `pause` and `resume` steer a microphone", async () => {
  const { parts, result, paused } = await inPage(async ({ model, follow, until }) => {
    const levels = [];
    const run = model.listen({ endSilenceMs: Infinity, onLevel: (rms) => levels.push(rms) });
    const { parts, done } = follow(run);
    await until(() => parts.length > 0);
    run.flush();
    await until(() => parts.some(({ isFinal }) => isFinal));
    run.pause();
    // A level is of 20 ms, and the speech has no gap of three seconds.
    await until(() => levels.length > 150 && levels.slice(-150).every((rms) => rms === 0));
    await until(() => parts.at(-1).isFinal);
    const paused = levels.length / 50;
    run.resume();
    await until(() => parts.at(-1).text && parts.at(-1).end > paused);
    run.stop();
    return { ...(await done), paused };
  });
  assertUpdates(parts, result);
  assert.ok(result.segments.every(({ start, end }) => end < paused - 2 || start > paused - 1));
  await assertClosed(1);
});

test("audio reaches the model while the page is blocked", async () => {
  const { posted, result } = await inPage(async ({ model }) => {
    const [{ postMessage }, posted] = [MessagePort.prototype, new Set()];
    MessagePort.prototype.postMessage = function (message, ...rest) {
      posted.add(message.type);
      return postMessage.call(this, message, ...rest);
    };
    const run = model.listen();
    await run.ready;
    for (const end = performance.now() + 6000; performance.now() < end; );
    run.stop();
    const result = await run.finally(() => Object.assign(MessagePort.prototype, { postMessage }));
    return { posted: [...posted], result };
  });
  assert.ok(posted.includes("end") && !posted.includes("samples"), `${posted}`);
  assert.match(result.text, HEARD);
  await assertClosed(1);
});

for (const ending of ["break", "abort", "unplug"]) {
  test(`the microphone is closed after ${ending}`, async () => {
    const outcome = await inPage(async ({ model, tracks }, ending) => {
      const controller = new AbortController();
      const run = model.listen({ signal: controller.signal });
      const loop = async () => {
        for await (const _ of run) {
          if (ending === "break") break;
          if (ending === "abort") controller.abort();
          else tracks[0].stop();
        }
        return (await run).endedBy;
      };
      return loop().catch(({ name }) => name);
    }, ending);
    assert.equal(outcome, { break: "stop", abort: "AbortError", unplug: "interruption" }[ending]);
    await assertClosed(1);
  });
}

test("`endedBy` tells why a stream's capture ended", async () => {
  const causes = await inPage(async ({ model }) => {
    const [{ resume }, causes] = [AudioContext.prototype, {}];
    let context;
    AudioContext.prototype.resume = function () {
      context = this;
      return resume.call(this);
    };
    // In Firefox, a track passes on no event that a script has made.
    const events = new EventTarget();
    const endings = {
      "the owner stops the track": (track) => track.stop(),
      "the owner stops both": (track, run) => [track.stop(), run.stop()],
      "the device is unplugged": (track) => [
        track.stop(),
        events.dispatchEvent(new Event("ended")),
      ],
      "a call suspends the audio": () => context.suspend(),
    };
    for (const [name, end] of Object.entries(endings)) {
      const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
      const [track] = stream.getTracks();
      track.addEventListener = events.addEventListener.bind(events);
      const run = model.listen(stream);
      await run.ready;
      end(track, run);
      causes[name] = (await run).endedBy;
      track.stop();
    }
    AudioContext.prototype.resume = resume;
    return causes;
  });
  assert.deepEqual(Object.values(causes), ["source", "stop", "interruption", "interruption"]);
  await assertClosed(4);
});

test("a run that is stopped at once, or has a bad option, asks for no microphone", async () => {
  const [stopped, failure] = await inPage(async ({ model, failureOf }) => {
    const run = model.listen();
    run.stop();
    await run.ready;
    return [await run, await failureOf(model.listen({ language: "Klingon" }))];
  });
  assert.equal(stopped.text, "");
  assertCoded(failure, "unknown-language", /Klingon/);
  await assertClosed(0);
});

test("a microphone that is granted after `stop` is closed", async () => {
  await inPage(async ({ model }) => {
    const open = navigator.mediaDevices.getUserMedia;
    const run = model.listen();
    navigator.mediaDevices.getUserMedia = async (constraints) => {
      navigator.mediaDevices.getUserMedia = open;
      run.stop();
      await run;
      return open(constraints);
    };
    await run;
  });
  await assertClosed(1);
});

test("the caller's stream is heard on either channel, and never stopped", async () => {
  const seen = await inPage(async ({ model, bufferOf, follow, until }, heard) => {
    const context = new AudioContext();
    const buffer = await bufferOf("/sample.ogg");
    const player = new AudioBufferSourceNode(context, { buffer, loop: true });
    const [right, sink] = [context.createChannelMerger(2), context.createMediaStreamDestination()];
    player.connect(right, 0, 1).connect(sink);
    const run = model.listen(sink.stream);
    const { parts, done } = follow(run);
    await run.ready;
    player.start();
    await until(() => parts.some(({ stable }) => heard.test(stable)));
    run.stop();
    const seen = { ...(await done), isActive: sink.stream.active };
    await context.close();
    return seen;
  }, HEARD);
  assertUpdates(seen.parts, seen.result);
  assert.ok(seen.isActive);
  await assertClosed(0);
});

test("a stream with no audio track, or a microphone that is not there, is refused", async () => {
  const [trackless, missing] = await inPage(async ({ model, failureOf }) => [
    await failureOf(model.listen(new MediaStream())),
    await failureOf(model.listen({ microphone: { deviceId: { exact: "none" } } })),
  ]);
  assertCoded(trackless, "invalid-audio", /audio: true/);
  assertCoded(missing, "microphone-unavailable", /microphone\.deviceId/);
  await assertClosed(0);
});

const revocable = skipIn("firefox", "its driver cannot take the microphone's permission away");
test(
  "a refused microphone gives microphone-denied, and the next call is served",
  revocable,
  async (t) => {
    await app.page.context().clearPermissions();
    t.after(() => app.page.context().grantPermissions(["microphone"]));
    const failures = await inPage(({ model, collect, failureOf }) => {
      const run = model.listen();
      return Promise.all([run.ready, collect(run), run].map(failureOf));
    });
    for (const failure of failures) assertCoded(failure, "microphone-denied", /Allow it/);
    await assertClosed(0);
    await assertServes();
  },
);

test("a page whose policy allows only its own scripts can listen", async (t) => {
  const headers = {
    "content-type": "text/html",
    "content-security-policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'",
  };
  const page = await app.newPage(
    app.mount("/strict", (_, response) => response.writeHead(200, headers).end("<!doctype html>")),
  );
  t.after(() => page.close());
  const inStrictPage = await attach(page);
  const text = await inStrictPage(async ({ model }) => {
    for await (const { text } of model.listen()) if (text) return text;
  });
  assert.ok(text);
});

// This one is last, since it ends the file's model.
test("`dispose` closes the microphone", async () => {
  const failure = await inPage(async ({ model, failureOf }) => {
    const run = model.listen();
    await run.ready;
    await model.dispose();
    return failureOf(run);
  });
  assertCoded(failure, "disposed", /Load it again/);
  await assertClosed(1);
});
