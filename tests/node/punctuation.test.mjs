// What `SpeechRecognition` leaves out unless `unspokenPunctuation` is set.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { root } from "../../scripts/lib/paths.mjs";

const entryPoints = [join(root, "pkg/src/speech/punctuation.ts")];
const [{ text }] = (await build({ entryPoints, format: "esm", write: false })).outputFiles;
const { withoutPunctuation } = await import(`data:text/javascript,${encodeURIComponent(text)}`);

test("the marks between words go", () => {
  for (const [written, said] of [
    ['Well... he said, "Stop!" Why?', "Well he said Stop Why"],
    ["¿Qué tal? ¡Bien!", "Qué tal Bien"],
    ["« Bonjour » : ça va ?", "Bonjour ça va"],
    ["你好，世界。好吗?好", "你好世界好吗好"],
    ["- Yes, no—maybe.", "Yes no maybe"],
    ["It costs 5. Or 6.", "It costs 5 Or 6"],
    ["At 5 p.m., please.", "At 5 p.m. please"],
    ["...", ""],
  ]) {
    assert.equal(withoutPunctuation(written, "en-US"), said);
  }
});

test("the marks that are part of what was said stay", () => {
  for (const said of [
    "it's 9:30 and -3.5 degrees",
    "$1,000 or 50% of .5",
    "write to a.b@example.com in the U.S.",
    "C# and C++ for twenty-one AT&T users",
    "7 - 2",
    "x - y",
    "am 3. Mai",
    "3，000 ジョン・スミス",
  ]) {
    assert.equal(withoutPunctuation(said), said);
  }
});
