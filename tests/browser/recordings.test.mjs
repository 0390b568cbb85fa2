// `transcribe` on files as recorders leave them, and on files that it has to fetch.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";
import { convert, speech } from "../support/index.mjs";
import {
  assertCoded,
  assertNear,
  assertSays,
  OTHER,
  SHORT,
  withTranscriber,
} from "../support/transcriber.mjs";

const { app, inPage, assertServes } = await withTranscriber();
const clip = await speech(`${SHORT} <break time="8s"/> ${OTHER}`);

let files = 0;
const encoded = async (extension, args) =>
  readFile(await convert(clip, extension, args.split(" ")));

/** The segments that the loop got, and the result or else the error's transcript. */
function transcribe(bytes) {
  const script = async ({ model, follow }, url) => {
    const { parts, done } = follow(model.transcribe(url));
    return done.catch(({ code, transcript }) => ({ parts, code, result: transcript }));
  };
  return inPage(script, app.mount(`/file-${files++}`, bytes));
}

const whole = (await transcribe(await readFile(clip))).result;
const zeroed = (bytes, from, to) =>
  bytes.fill(0, Math.round(bytes.length * from), Math.round(bytes.length * to));

function assertBothInPlace({ parts, result }) {
  assertSays(result, [SHORT, OTHER]);
  assert.deepEqual(parts, result.segments);
  assertNear(result.segments.at(-1).start, whole.segments.at(-1).start, 0.2);
}

function assertGap({ gaps, duration }, from, to) {
  assert.deepEqual(
    gaps.map(({ reason }) => reason),
    ["damaged"],
  );
  assertNear(gaps[0].start, from * duration, 0.2);
  assertNear(gaps[0].end, to * duration, 0.2);
}

describe("a damaged file", () => {
  test("resolves with a gap, if it has lost two seconds or less", async () => {
    const heard = await transcribe(zeroed(await encoded("mp3", "-b:a 64k"), 0.4, 0.5));
    assert.equal(heard.code, undefined);
    assertBothInPlace(heard);
    assertGap(heard.result, 0.4, 0.5);
  });

  test("resolves with a gap of any length, if it declares none", async () => {
    const heard = await transcribe(
      zeroed(await encoded("mp3", "-b:a 64k -write_xing 0"), 0.3, 0.7),
    );
    assert.equal(heard.code, undefined);
    assertBothInPlace(heard);
    assertGap(heard.result, 0.3, 0.7);
  });

  test("otherwise rejects, after every segment and with the transcript", async () => {
    const heard = await transcribe(zeroed(await encoded("mp3", "-b:a 64k"), 0.3, 0.7));
    assert.equal(heard.code, "damaged-audio");
    assertBothInPlace(heard);
    assertGap(heard.result, 0.3, 0.7);
    await assertServes();
  });

  test("that is cut short gives the words before the cut", async () => {
    const bytes = await readFile(clip);
    const { code, result } = await transcribe(bytes.subarray(0, bytes.length / 2));
    assert.equal(code, "damaged-audio");
    assertSays(result, SHORT);
    assertNear(result.duration, whole.duration, 0.01);
    assertGap(result, 0.5, 1);
  });
});

test("a stereo pair that turns inverted after an intro is heard", async () => {
  const sides = "-af aeval='val(0)|val(0)*if(lt(t,5),1,-1)':c=stereo";
  assertBothInPlace(await transcribe(await encoded("wav", sides)));
});

describe("a URL", () => {
  test("is fetched only when its call is admitted", async () => {
    const [bytes, events] = [await readFile(await speech("Yes.")), []];
    app.mount("/queued", (_, response) => {
      events.push("fetched");
      response.end(bytes);
    });
    app.mount("/finished", (_, response) => {
      events.push("finished");
      response.end();
    });
    await inPage(({ model }) => {
      const calls = Array.from({ length: 50 }, (_, at) => model.transcribe(`/queued/${at}`));
      return Promise.all([Promise.race(calls).then(() => fetch("/finished")), ...calls]);
    });
    assert.equal(events.length, 51);
    assert.ok(
      events.indexOf("finished") < 25,
      `${events.indexOf("finished")} were fetched at once`,
    );
  });

  test("that stalls times out, and holds up no other call", async () => {
    app.mount("/mute", () => {});
    app.mount("/stalled", (_, response) => response.writeHead(200).write(Buffer.alloc(5000)));
    const { failures, served } = await inPage(async ({ model, failureOf }) => {
      const stalled = ["/mute", "/stalled"].map((url) => failureOf(model.transcribe(url)));
      const served = await Promise.race([model.transcribe("/short.wav"), ...stalled]);
      return { failures: await Promise.all(stalled), served };
    });
    assertSays(served, SHORT);
    for (const failure of failures) assertCoded(failure, "network", /timed out/);
  });
});
