/** The download has begun long before this. */
const URL_KEPT_MS = 60_000;

export function download(name: string, content: BlobPart): void {
  // With a text's type, some browsers would add ".txt" to the name.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_KEPT_MS);
}
