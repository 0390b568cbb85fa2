/**
 * Requests for a model's files. They carry no Referer, and the caller's headers reach only the
 * origin that was addressed.
 *
 * At a redirect to another origin a browser drops `Authorization`, but sends every other header on.
 * Nor does it tell a script where a redirect leads, unless it has followed it.
 */

import { named, SottoError, unreachable } from "../../errors.js";
import type { Asking } from "../types.js";

const MOST_REDIRECTS = 5;

export function fetchUrl(url: URL, init: RequestInit): Promise<Response> {
  const advice = "Check the connection, and that the server allows this origin (CORS).";
  return fetch(url, init).catch((cause) => Promise.reject(unreachable(url, advice, cause)));
}

export async function fetchModelFile(
  url: URL,
  secrets: Record<string, string>,
  asking: Asking,
): Promise<Response> {
  const { authorization, ...sticky } = secrets;
  const droppable: Record<string, string> = authorization === undefined ? {} : { authorization };
  const ask = (to: URL, headers: Record<string, string>, more?: RequestInit): Promise<Response> =>
    fetchUrl(to, {
      ...asking,
      // The HTTP cache would hold a second copy, and could answer with a stale one.
      cache: "no-store",
      referrerPolicy: "no-referrer",
      ...more,
      headers: { ...headers, ...asking.headers },
    });
  if (Object.keys(sticky).length === 0) return ask(url, droppable);

  let from = url;
  for (let count = 0; count < MOST_REDIRECTS; count++) {
    const direct = await ask(from, secrets, { redirect: "manual" });
    if (direct.type !== "opaqueredirect") return direct;
    if (from.origin === location.origin) {
      // In this mode, the browser fails a request before it would leave the page's origin.
      const near = await ask(from, secrets, { mode: "same-origin" }).catch(() => undefined);
      if (near) return near;
    }
    // The redirect is put in the HTTP cache, and followed from there without the headers. If it
    // may not be stored, the server is asked without them.
    await ask(from, secrets, { redirect: "manual", cache: "reload" });
    const followed = await ask(from, droppable, { cache: "force-cache" }).catch(() => undefined);
    await followed?.body?.cancel();
    if (!followed?.redirected) break;
    from = new URL(followed.url);
    if (from.origin !== url.origin) return ask(from, {});
  }
  // This fails as a broken connection does, if that is why the redirect could not be followed.
  await ask(from, droppable).then((response) => response.body?.cancel());
  const names = Object.keys(sticky).join(", ");
  throw new SottoError(
    "invalid-option",
    `${named(url)} redirects, and following it could give \`headers\` (${names}) to another ` +
      "origin. Send the key as `Authorization`, which browsers hold back, or give the final address.",
  );
}
