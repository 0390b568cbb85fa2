// The cache of models that `npm start` and the tests share.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

const SCRIPT = `
  import { cacheModelFile } from "${new URL("../../scripts/lib/hub.mjs", import.meta.url)}";
  setInterval(gc, 0).unref();
  for (const file of ["a", "b", "c"]) console.log(await cacheModelFile("owner/name", file));
`;

test("a file is cached whole, whenever garbage is collected", async (t) => {
  const hub = createServer((_, response) => response.end("weights")).listen(0, "127.0.0.1");
  await once(hub, "listening");
  const cache = await mkdtemp(join(tmpdir(), "sotto-"));
  t.after(() => rm(cache, { recursive: true }).finally(() => hub.close()));

  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--expose-gc", "--input-type=module", "--eval", SCRIPT],
    { env: { SOTTO_CACHE: cache, HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}` } },
  );
  const paths = stdout.trim().split("\n");
  const contents = await Promise.all(paths.map((path) => readFile(path, "utf8")));
  assert.deepEqual(contents, ["weights", "weights", "weights"]);
});
