/** Requests that obey the environment's proxy, and keep a caller's headers from other origins. */

import { named, SottoError, unreachable } from "../../errors.js";
import { importAsset } from "../../worker/modules.js";
import type { Asking } from "../types.js";
import { packageFile } from "./files.js";

const MOST_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Bun's and Deno's own `fetch` use a proxy. */
async function chooseFetch(): Promise<typeof fetch> {
  const isSet = ([name, value]: [string, unknown]) => /^(https?|all)_proxy$/i.test(name) && value;
  if ("Bun" in globalThis || "Deno" in globalThis || !Object.entries(process.env).some(isSet))
    return fetch;
  return (await importAsset<typeof import("./proxy.js")>(packageFile("node-proxy.js")))
    .fetchByProxy;
}

export async function fetchUrl(url: URL, init: RequestInit): Promise<Response> {
  try {
    return await (await chooseFetch())(url, init);
  } catch (error) {
    const { code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const cause = typeof code === "string" ? ` The cause is ${code}.` : "";
    throw unreachable(url, `Check the connection.${cause}`, error);
  }
}

export async function fetchModelFile(
  url: URL,
  secrets: Record<string, string>,
  asking: Asking,
): Promise<Response> {
  let [at, sent] = [url, secrets];
  for (let count = 0; count < MOST_REDIRECTS; count++) {
    const headers = { ...sent, ...asking.headers };
    const response = await fetchUrl(at, { ...asking, headers, redirect: "manual" });
    const to = response.headers.get("location");
    if (!to || !REDIRECTS.includes(response.status)) return response;
    await response.body?.cancel();
    if (!URL.canParse(to, at) || !/^https?:$/.test(new URL(to, at).protocol)) break;
    at = new URL(to, at);
    if (at.origin !== url.origin) sent = {};
  }
  throw new SottoError("network", `${named(url)} redirects to no file. Check the address.`);
}
