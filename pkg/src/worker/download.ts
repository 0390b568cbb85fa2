/** Fetches files as blobs, which the browser may keep on disk. */

import { SottoError } from "../errors.js";

export async function request(url: URL, init: RequestInit): Promise<Response> {
  try {
    return await fetch(url, init);
  } catch (cause) {
    const advice = "Check the connection, and that the server allows this origin (CORS).";
    throw new SottoError("network", `${named(url)} could not be fetched. ${advice}`, { cause });
  }
}

export function refused(url: URL, response: Response): SottoError {
  const advice = response.status === 404 ? "Check the address." : "Try again later.";
  return new SottoError("network", `${named(url)} gave HTTP ${response.status}. ${advice}`);
}

/** Reads a body to its end, telling `onBytes` the size of each piece. */
export async function readBody(
  url: URL,
  response: Response,
  onBytes?: (count: number) => void,
): Promise<Blob> {
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, output) {
      onBytes?.(piece.length);
      output.enqueue(piece);
    },
  });
  try {
    return await new Response(response.body?.pipeThrough(counter)).blob();
  } catch (cause) {
    const advice = "Check the connection and the free disk space, then try again.";
    throw new SottoError("network", `${named(url)} broke off. ${advice}`, { cause });
  }
}

/** A query may hold a secret, and a data URL may be huge. */
function named(url: URL): string {
  return url.href.slice(0, 300).replace(/[?#].*/, "");
}
