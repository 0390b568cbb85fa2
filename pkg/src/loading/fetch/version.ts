/**
 * Tells whether two responses are of the same file. `If-Range` would leave that to the server, but
 * another origin would first have to allow the header.
 */

export interface Version {
  etag: string | null;
  modified: string | null;
  /** As far as it is known: a server may not say, or may give the compressed size. */
  size?: number;
}

export function versionOf({ headers }: Response, size: number | undefined): Version {
  // A server that compresses weakens the tag of the same bytes.
  const etag = headers.get("etag")?.replace(/^W\//, "") ?? null;
  return { etag, modified: headers.get("last-modified"), size };
}

export function isIdentified(version: Version | undefined): version is Version {
  return Boolean(version?.etag ?? version?.modified);
}

export function isSame(a: Version, b: Version): boolean {
  const isNamedSo = a.etag && b.etag ? a.etag === b.etag : a.modified && a.modified === b.modified;
  return Boolean(isNamedSo) && (a.size ?? b.size) === (b.size ?? a.size);
}

export function lengthOf({ headers }: Response): number | undefined {
  const isPlain = headers.has("content-length") && !headers.has("content-encoding");
  return isPlain ? Number(headers.get("content-length")) : undefined;
}

/** Whether a response to `Range: bytes=from-` starts there, in the file that is `known`. */
export function continues(response: Response, from: number, known: Version): boolean {
  const range = /^bytes (\d+)-\d+\/(\d+)/.exec(response.headers.get("content-range") ?? "");
  if (range)
    return Number(range[1]) === from && isSame(known, versionOf(response, Number(range[2])));
  // Another origin may hide the range. Its length then tells where it starts.
  const isRest = known.size !== undefined && lengthOf(response) === known.size - from;
  return isRest && isSame(known, versionOf(response, known.size));
}
