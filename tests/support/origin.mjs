// A server of model files that has ranges and tags, as a real one does, and misbehaves when told to.
//
//   const origin = new Origin(randomLlm("qwen2"));
//   app.mount("/model", origin.handler);
//   origin.next("model.safetensors", { cutAt: 5000 }, { status: 503 });
//
// Each request for a file takes the next of its faults, or else those in `origin.always`:
//
//   status, headers   answers with these and no file; `headers` alone are added to the answer
//   cutAt, stallAt    hangs up, or falls silent, at this byte of the file
//   noRanges, noTag   ignores `Range`, or sends no `ETag`
//   before            is called first
//
// `origin.log` has `{ name, range, sent, headers, at }` for each request, and `origin.stalled()`
// resolves when the next stall begins.

import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";

const tags = new WeakMap();

function tagOf(bytes) {
  if (!tags.has(bytes)) tags.set(bytes, `"${createHash("md5").update(bytes).digest("hex")}"`);
  return tags.get(bytes);
}

export class Origin {
  log = [];
  always = {};
  #faults = new Map();
  #events = new EventEmitter();

  constructor(files) {
    this.files = new Map(files);
  }

  next(name, ...faults) {
    this.#faults.set(name, faults);
  }

  stalled() {
    return once(this.#events, "stall");
  }

  requests(name) {
    return this.log.filter((request) => request.name === name);
  }

  /** The bytes of a file that have been sent, as a multiple of its size. */
  moved(name) {
    const sent = this.requests(name).reduce((sum, { sent }) => sum + sent, 0);
    return sent / this.files.get(name).length;
  }

  handler = (request, response) => {
    if (request.method === "OPTIONS") return response.writeHead(204).end();
    const name = decodeURIComponent(request.url.replace(/\?.*/, "").replace(/.*\//, ""));
    const { range } = request.headers;
    const fault = { ...this.always, ...this.#faults.get(name)?.shift() };
    const entry = { name, range, sent: 0, headers: request.headers, at: performance.now() };
    this.log.push(entry);
    fault.before?.();
    response.setHeaders(new Headers(fault.headers));
    const bytes = this.files.get(name);
    if (fault.status || !bytes) return response.writeHead(fault.status ?? 404).end();

    const from = fault.noRanges ? 0 : Number(/^bytes=(\d+)-$/.exec(range)?.[1] ?? 0);
    if (from > 0 && from >= bytes.length) return response.writeHead(416).end();
    response.writeHead(from > 0 ? 206 : 200, {
      "content-length": bytes.length - from,
      ...(!fault.noTag && { etag: tagOf(bytes) }),
      ...(from > 0 && { "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}` }),
    });
    const body = bytes.subarray(from, fault.cutAt ?? fault.stallAt);
    entry.sent = body.length;
    if (fault.cutAt !== undefined) {
      // A browser drops what it has not yet handed to the page when a connection fails.
      response.write(body, () => setTimeout(() => response.socket?.end(), 200));
    } else if (fault.stallAt !== undefined) {
      response.write(body, () => this.#events.emit("stall"));
    } else {
      response.end(body);
    }
  };
}
