// The bar above the transcript, and the error box.

import { SottoError } from "sotto";
import { find } from "./dom.js";

const status = find("#status");
const detail = find("#detail");
const progress = find<HTMLProgressElement>("#progress");
const level = find<HTMLMeterElement>("#level");
const errorBox = find("#error");

const QUIETEST_DB = -60;

/** Screen readers announce `message`, so figures that keep changing belong in `more`. */
export function showStatus(message: string, more = ""): void {
  if (status.textContent !== message) status.textContent = message;
  detail.textContent = more;
  progress.hidden = true;
}

/** A status with a progress bar, which is indeterminate unless `fraction` is finite. */
export function showProgress(message: string, more = "", fraction = Number.NaN): void {
  showStatus(message, more);
  progress.hidden = false;
  if (Number.isFinite(fraction)) progress.value = fraction;
  else progress.removeAttribute("value");
}

export function showLevel(rms: number): void {
  level.value = Math.max(0, 1 - (20 * Math.log10(rms)) / QUIETEST_DB);
}

export function showError(error: unknown): void {
  find("#error-code").textContent = error instanceof SottoError ? error.code : "error";
  const message = error instanceof Error ? error.message : String(error);
  // The library's messages put code between backticks.
  const parts = message
    .split("`")
    .map((textContent, index) =>
      index % 2 ? Object.assign(document.createElement("code"), { textContent }) : textContent,
    );
  find("#error-message").replaceChildren(...parts);
  errorBox.hidden = false;
}

export function clearError(): void {
  errorBox.hidden = true;
}
