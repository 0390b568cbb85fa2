// A caching proxy for the model hub, shared by the dev server and the tests. Through it a page
// reads models from its own origin, so a mirror that sends no CORS headers will do, and each file
// is downloaded once. $HF_ENDPOINT names a mirror.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import sirv from "sirv";
import { modelsDir } from "./paths.mjs";
import { Failure } from "./process.mjs";

/** @typedef {{ id: string, revision: string, file: string }} HubFile */

// No part starts with a dot, so no path leads out of the cache.
const PART = String.raw`\w[\w.-]*`;
const ROUTE = new RegExp(
  `^/(?<id>${PART}/${PART})/resolve/(?<revision>${PART})/(?<file>${PART}(?:/${PART})*)$`,
);

/** The hub did not give the file. `status` is what to answer in its place. */
class HubError extends Failure {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {HubFile} wanted
 * @returns {string} The file's path under the model cache.
 */
function cacheKey({ id, revision, file }) {
  return revision === "main" ? `${id}/${file}` : `${id}@${revision}/${file}`;
}

/**
 * Passes chunks on while writing them to `path`, which appears only once it is whole.
 * @param {AsyncIterable<Uint8Array>} chunks
 * @param {string} path
 * @returns {AsyncGenerator<Uint8Array>}
 */
async function* saving(chunks, path) {
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${randomUUID()}.part`;
  const handle = await open(partial, "w");
  try {
    // The last chunk is held back, so a reader who has every byte also finds the file cached.
    let held;
    for await (const chunk of chunks) {
      await handle.appendFile(chunk);
      if (held) yield held;
      held = chunk;
    }
    await rename(partial, path);
    if (held) yield held;
  } finally {
    await handle.close();
    await rm(partial, { force: true });
  }
}

/**
 * Starts a download that fills the cache as it is read.
 * @param {HubFile} wanted
 * @returns {Promise<{ length: string | null, body: Readable }>}
 */
async function download(wanted) {
  const endpoint = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = `${endpoint}/${wanted.id}/resolve/${wanted.revision}/${wanted.file}`;
  const response = await fetch(url, { headers: { "accept-encoding": "identity" } }).catch((e) => {
    throw new HubError(502, `Could not reach ${url}: ${(e.cause ?? e).message}`);
  });
  if (!response.ok) {
    await response.body?.cancel();
    throw new HubError(response.status, `${url} answered ${response.status}.`);
  }
  const { headers } = response;
  // This locks the body at once. Node empties an unlocked one when its response is collected.
  const chunks = response.body.values();
  return {
    length: headers.has("content-encoding") ? null : headers.get("content-length"),
    body: Readable.from(saving(chunks, join(modelsDir, cacheKey(wanted)))),
  };
}

/**
 * Makes sure that a model's file is in the cache.
 * @param {string} id Such as "openai/whisper-tiny".
 * @param {string} file
 * @param {string} [revision]
 * @returns {Promise<string>} Its path.
 */
export async function cacheModelFile(id, file, revision = "main") {
  const wanted = { id, revision, file };
  const path = join(modelsDir, cacheKey(wanted));
  if (!existsSync(path)) await finished((await download(wanted)).body.resume());
  return path;
}

const serveCache = sirv(modelsDir, { dev: true, extensions: [] });

/**
 * Answers `/<owner>/<name>/resolve/<revision>/<file>`. The hub's refusals keep their status.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 * @returns {Promise<void>}
 */
export async function serveHub(request, response) {
  try {
    const wanted = ROUTE.exec(request.url.split("?")[0])?.groups;
    if (!wanted) throw new HubError(404, "That is not the address of a model's file.");
    const key = cacheKey(wanted);
    const whole = request.method === "GET" && !request.headers.range;
    if (whole && !existsSync(join(modelsDir, key))) {
      const { length, body } = await download(wanted);
      if (length) response.setHeader("content-length", length);
      await pipeline(body, response);
    } else {
      await cacheModelFile(wanted.id, wanted.file, wanted.revision);
      request.url = `/${key}`;
      serveCache(request, response);
    }
  } catch (error) {
    if (response.headersSent) response.destroy();
    else response.writeHead(error.status ?? 502).end(error.message);
  }
}

/**
 * Serves the hub at /hub on Vite's dev server.
 * @type {import("vite").Plugin}
 */
export const hubPlugin = {
  name: "model-hub",
  configureServer(server) {
    server.middlewares.use("/hub", serveHub);
  },
};
