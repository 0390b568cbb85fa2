// A static server on a free local port.
//
//   /         a blank page
//   /sotto/   the built package
//   /hub/     the model hub, cached on disk
//
//   const server = await serve({ mounts, headers });
//   server.url                    "http://127.0.0.1:PORT"
//   server.requests               [{ method, path, headers }], oldest first
//   server.mount(path, content)   returns the full URL
//   await server.close();
//
// `content` is the path of a folder or a file, bytes, or a (request, response) function, which
// sees the URL without the mount's prefix. The longest mount wins, so one can shadow a single file
// of the package or the hub. `mounts` maps paths to contents. `headers` go on every response;
// there are none by default, so pages are not cross-origin isolated.

import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname } from "node:path";
import { lookup } from "mrmime";
import sirv from "sirv";
import { serveHub } from "../../scripts/lib/hub.mjs";
import { distDir } from "../../scripts/lib/paths.mjs";

const BLANK = '<!doctype html><title>Sotto</title><link rel="icon" href="data:,">';

const folder = (path) => sirv(path, { dev: true });

function handlerFor(path, content) {
  if (typeof content === "function") return content;
  if (typeof content !== "string") {
    const type = lookup(path) ?? "application/octet-stream";
    const headers = { "content-type": type, "content-length": content.byteLength };
    return (_, response) => response.writeHead(200, headers).end(content);
  }
  if (statSync(content).isDirectory()) return folder(content);
  return (request, response) => {
    request.url = `/${encodeURI(basename(content))}`;
    folder(dirname(content))(request, response);
  };
}

export async function serve({ mounts = {}, headers = {} } = {}) {
  const requests = [];
  const routes = new Map([
    ["/sotto", folder(distDir)],
    ["/hub", serveHub],
  ]);

  const server = createServer((request, response) => {
    const path = request.url.split("?")[0];
    requests.push({ method: request.method, path, headers: request.headers });
    response.setHeaders(new Headers(headers));
    const [prefix] = [...routes.keys()]
      .filter((prefix) => `${path}/`.startsWith(`${prefix}/`))
      .sort((a, b) => b.length - a.length);
    if (prefix !== undefined) {
      request.url = request.url.slice(prefix.length).replace(/^\/?/, "/");
      routes.get(prefix)(request, response);
    } else if (path === "/") {
      response.writeHead(200, { "content-type": "text/html;charset=utf-8" }).end(BLANK);
    } else {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;

  function mount(path, content) {
    routes.set(path.replace(/\/$/, ""), handlerFor(path, content));
    return url + path;
  }
  for (const [path, content] of Object.entries(mounts)) mount(path, content);

  async function close() {
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    await closed;
  }
  return { url, requests, mount, close };
}
