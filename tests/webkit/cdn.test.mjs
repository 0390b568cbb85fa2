// The package on another origin, with the headers that public CDNs send, in an isolated page.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { fixture, withChat } from "../support/chat.mjs";
import { ISOLATED, serve } from "../support/index.mjs";

const { inPage } = await withChat({ headers: ISOLATED, env: { JSC_useSharedArrayBuffer: "1" } });
const cdn = await serve({
  headers: { "access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin" },
});
after(() => cdn.close());

test("its workers start", async () => {
  const [{ input, text, repetitionPenalty }] = fixture("random-llm").llama3.replies;
  const result = await inPage(
    async (_, [from, input, repetitionPenalty]) => {
      const model = await (await import(`${from}/sotto/index.js`)).loadChat("/llama3/", {
        dtype: "f32",
        threads: 2,
      });
      return [
        (await model.generate(input, { maxTokens: 16, repetitionPenalty })).text,
        model.info.threads,
      ];
    },
    [cdn.url, input, repetitionPenalty],
  );
  assert.deepEqual(result, [text, 2]);
});
