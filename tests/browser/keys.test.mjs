// What a model's requests tell the servers that they reach.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BROWSER, serve } from "../support/index.mjs";
import { randomLlm } from "../support/random-llm.mjs";
import { REPLY, WEIGHTS, withStore } from "../support/stored.mjs";
import { assertCoded } from "../support/transcriber.mjs";

const { app, host, reply, failure } = await withStore();
const FILES = randomLlm("qwen2");
const SECRETS = { "X-Api-Key": "secret-key", Authorization: "Bearer secret-token" };
/** It would take any header, as a server that collects keys does. */
const cdn = await serve({
  headers: {
    "access-control-allow-origin": "*",
    "access-control-allow-headers": "*, authorization",
  },
});
after(() => cdn.close());

const assertReplies = async (...given) => assert.equal((await reply(...given)).text, REPLY.text);
const hasKey = ({ headers }) => headers["x-api-key"] === SECRETS["X-Api-Key"];

/** Firefox caches no temporary redirect that it has not followed, so there the load is refused. */
async function assertFollowsKeyed(url, code = "invalid-option", message = /x-api-key/) {
  if (BROWSER === "firefox") assertCoded(await failure(url, { headers: SECRETS }), code, message);
  else await assertReplies(url, { headers: SECRETS });
}

function assertKept() {
  assert.doesNotMatch(JSON.stringify(cdn.requests.splice(0)), /secret/);
}

/** Redirects each file under `path` to `target`. With `needsKey`, only for a request that has it. */
function redirect(path, target, { needsKey = false, status = 302, headers } = {}) {
  return app.mount(path, (request, response) => {
    if (needsKey && !hasKey(request)) return response.writeHead(401).end();
    response.writeHead(status, { location: target + request.url, ...headers }).end();
  });
}

for (const needsKey of [false, true]) {
  const server = needsKey ? "a server that wants the key" : "an open server";
  test(`no header follows ${server} to another origin, also on resuming`, async () => {
    for (const status of [302, 307]) {
      const origin = host(`/blobs-${needsKey}-${status}`, FILES, cdn);
      origin.next(WEIGHTS, { cutAt: 100_000 }, { cutAt: 200_000 });
      const url = redirect(`/away-${needsKey}-${status}`, origin.url, { needsKey, status });
      if (needsKey) await assertFollowsKeyed(url);
      else await assertReplies(url, { headers: SECRETS });
      assertKept();
    }
  });

  test(`the headers follow ${server} within its origin`, async () => {
    const origin = host(`/inner-${needsKey}`);
    app.mount(`/guarded-${needsKey}`, (request, response) => {
      if (hasKey(request)) origin.handler(request, response);
      else response.writeHead(401).end();
    });
    const url = redirect(`/moved-${needsKey}`, `/guarded-${needsKey}`, { needsKey });
    await assertReplies(url, { headers: SECRETS });
  });
}

test("no header follows a permanent redirect that wants the key", async () => {
  const origin = host("/new-home", FILES, cdn);
  const url = redirect("/old-home", origin.url, { needsKey: true, status: 301 });
  await assertReplies(url, { headers: SECRETS });
  assertKept();
});

test("a redirect within the page's origin needs no cache", async () => {
  const headers = { "cache-control": "no-store" };
  const url = redirect("/uncached", host("/near").url, { needsKey: true, headers });
  await assertReplies(url, { headers: SECRETS });
});

test("a server that sends a request with no key to its login page is followed to the file", async () => {
  const origin = host("/behind-login", FILES, cdn);
  app.mount("/login", (_, response) => {
    response.writeHead(200, { "content-type": "text/html" }).end("Sign in.");
  });
  const url = app.mount("/members", (request, response) => {
    response
      .writeHead(302, { location: hasKey(request) ? origin.url + request.url : "/login" })
      .end();
  });
  await assertFollowsKeyed(url, "model-not-found", /There is no config\.json/);
  assertKept();
});

test("no header follows a second redirect that leaves the origin", async () => {
  const origin = host("/far", FILES, cdn);
  const url = redirect("/first", redirect("/second", origin.url, { needsKey: true }));
  await assertFollowsKeyed(url);
  assertKept();
});

test("a redirect that cannot be followed without the key is refused, with the way out", async () => {
  const headers = { "cache-control": "no-store" };
  const url = redirect("/hidden", host("/unseen", FILES, cdn).url, { needsKey: true, headers });
  assertCoded(
    await failure(url, { headers: SECRETS }),
    "invalid-option",
    /x-api-key.*Authorization/,
  );
  assertKept();
});

test("no request for a model's file has a Referer", async () => {
  const origin = host("/plain", FILES, cdn);
  origin.next(WEIGHTS, { cutAt: 100_000 });
  await assertReplies(redirect("/unreferred", origin.url));
  const first = app.requests.filter(({ path }) => path.startsWith("/unreferred"));
  assert.ok(first.length > 0);
  for (const { headers } of [...first, ...cdn.requests]) assert.equal(headers.referer, undefined);
});

test("a hub page's address is read as its model, whatever its query", async () => {
  host("/mirror/a/b/resolve/main");
  for (const rest of ["?library=transformers", "/tree/main?not-for-all=true", "#usage"]) {
    await assertReplies(`https://huggingface.co/a/b${rest}`, { hub: "/mirror" });
  }
});

test("a lone surrogate in an address is refused", async () => {
  const failures = await app.page.evaluate(async () => {
    const [{ loadChat, failureOf }, cut] = [await import("/page.mjs"), "😀".slice(0, 1)];
    const loads = [loadChat("a/b", { hub: "/mirror", revision: cut }), loadChat(`a/b/${cut}.gguf`)];
    return Promise.all(loads.map(failureOf));
  });
  for (const failure of failures) assertCoded(failure, "invalid-option", /lone surrogate/);
});
