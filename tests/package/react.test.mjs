// `sotto/react`, and react-speech-recognition on `sotto/web-speech`. It runs in Firefox too.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, afterEach, test } from "node:test";
import { installClients } from "../support/clients.mjs";
import { BROWSER, convert, launch, SAMPLE, skipIn } from "../support/index.mjs";
import { randomGguf } from "../support/random-llm.mjs";

const PACKAGES = ["react@19.3.1", "react-dom@19.3.1", "react-speech-recognition@4.0.1"];
// A busy machine drops a little of a microphone's audio, so any of these will do.
const HEARD = /you say|into text|your own|computer/i;
const ONCE = skipIn("firefox", "It does not depend on the browser.");

const { dir, remove, importIn } = await installClients("react.mjs", PACKAGES);
const app = await launch({ microphone: await convert(SAMPLE.audio, "wav") });
const kit = await importIn(app);
// A gesture lets audio start.
await app.page.mouse.click(1, 1);

afterEach(async () => {
  await kit.evaluate((it) => it.until(() => it.workers.size + it.openMicrophones() === 0));
  await kit.evaluate(({ workers }) => void Object.assign(workers, { started: 0, most: 0 }));
  assert.deepEqual(app.errors.splice(0), []);
});

after(async () => {
  await app.close();
  remove();
});

test(`react-speech-recognition dictates through applyPolyfill in ${BROWSER}`, async () => {
  const seen = await kit.evaluate(async (kit, heard) => {
    const { Recognizer, until, openMicrophones } = kit;
    kit.configure({ hub: "/hub", device: "cpu" });
    Recognizer.applyPolyfill(kit.SpeechRecognition);
    const view = kit.mount(() => kit.useSpeechRecognition());
    await Recognizer.startListening({ continuous: true, language: "en-US" });
    await until(() => heard.test(view.now.transcript));
    const during = [
      view.now.browserSupportsSpeechRecognition,
      view.now.listening,
      openMicrophones(),
    ];
    await Recognizer.stopListening();
    await until(() => !view.now.interimTranscript);
    view.unmount();
    kit.unload();
    return {
      during,
      after: [view.now.listening, openMicrophones()],
      text: view.now.finalTranscript,
    };
  }, HEARD);
  assert.deepEqual(seen.during, [true, true, 1]);
  assert.deepEqual(seen.after, [false, 0]);
  assert.match(seen.text, HEARD);
});

test("50 mounts leave one model at most, and no open microphone", async () => {
  const seen = await kit.evaluate(async ({ mount, until, useDictation, useEffect, ...kit }) => {
    for (let count = 0; count < 50; count++) {
      const view = mount(() => {
        const dictation = useDictation(undefined, { hub: "/hub", device: "cpu" });
        useEffect(dictation.start, []);
        return dictation;
      });
      // They leave while the model loads, while the microphone opens, and while it is open.
      if (count % 10 === 9) await until(() => view.now.status === "listening");
      else await new Promise((resolve) => setTimeout(resolve, 3 * (count % 10)));
      view.unmount();
      view.now.start();
    }
    return { most: kit.workers.most, opened: kit.microphone.tracks.length };
  });
  assert.equal(seen.most, 1);
  assert.ok(seen.opened >= 5);
});

test("components share one load, and dictation recovers from a refusal", ONCE, async () => {
  const seen = await kit.evaluate(async ({ mount, until, microphone, ...kit }, heard) => {
    const [options, finals] = [{ hub: "/hub", device: "cpu" }, []];
    const onFinal = (text) => finals.push(text);
    const view = mount(() => kit.useDictation(undefined, { ...options, language: "en", onFinal }));
    const other = mount(() => kit.useTranscriber("openai/whisper-tiny", { ...options }));
    await until(() => other.now.transcriber);
    other.unmount();
    microphone.isRefused = true;
    view.now.start();
    await until(() => view.now.error);
    const refusal = [view.now.status, view.now.error.code, view.now.isListening];
    microphone.isRefused = false;
    view.now.start();
    await until(() => heard.test(view.now.text));
    view.now.stop();
    await until(() => view.now.status === "ready");
    const { text, finalText, error } = view.now;
    const open = kit.openMicrophones();
    view.now.reset();
    await until(() => view.now.text === "");
    view.unmount();
    const hadProgress = other.seen.some(({ progress }) => progress?.total > 0);
    const { started } = kit.workers;
    return { refusal, text, finalText, finals, rest: { error, open, hadProgress, started } };
  }, HEARD);
  assert.deepEqual(seen.refusal, ["error", "microphone-denied", false]);
  assert.match(seen.text, HEARD);
  assert.deepEqual([seen.finalText, seen.finals.join(" ")], [seen.text, seen.text]);
  assert.deepEqual(seen.rest, { error: undefined, open: 0, hadProgress: true, started: 1 });
});

test("a load waits for `enabled`, is retried, and is replaced by another", ONCE, async () => {
  const view = await kit.evaluateHandle(({ mount, useChat }) =>
    mount(({ enabled = false, contextLength = 64 }) =>
      useChat("/llm.gguf", { enabled, contextLength }),
    ),
  );
  const failed = await kit.evaluate(async ({ until, workers }, view) => {
    const idle = [view.now.status, workers.started];
    view.render({ enabled: true });
    await until(() => view.now.error);
    return [...idle, view.now.status, view.now.error.code];
  }, view);
  assert.deepEqual(failed, ["idle", 0, "error", "model-not-found"]);

  app.mount("/llm.gguf", randomGguf("qwen3"));
  const seen = await kit.evaluate(async ({ until, workers }, view) => {
    view.now.retry();
    await until(() => view.now.chat);
    const first = view.now.chat;
    view.render({ enabled: true, contextLength: 32 });
    const between = view.now.status;
    await until(() => view.now.chat);
    view.unmount();
    const code = await first.countTokens("a").catch(({ code }) => code);
    return [first.contextLength, between, view.now.chat.contextLength, code, workers.most];
  }, view);
  assert.deepEqual(seen, [64, "loading", 32, "disposed", 1]);
});

test("the hooks render on a server, and load nothing there", ONCE, () => {
  const script = `
    import { createElement } from "react";
    import { renderToString } from "react-dom/server";
    import * as hooks from "sotto/react";
    let workers = 0;
    process.on("worker", () => workers++).on("exit", () => console.log(workers));
    const Page = () => Object.entries(hooks).map(([name, use]) => name + " " + use().status).join();
    console.log(renderToString(createElement(Page)));`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: dir,
  });
  const statuses = "useChat loading,useDictation loading,useTranscriber loading,useVoice loading";
  assert.equal(`${printed}`, `${statuses}\n0\n`);
});
