// The buttons, and which of them apply in each state.

import { find } from "./dom.js";
import { transcriptText } from "./transcript.js";

export const buttons = {
  record: find<HTMLButtonElement>("#record"),
  choose: find<HTMLButtonElement>("#choose"),
  sample: find<HTMLButtonElement>("#sample"),
  cancel: find<HTMLButtonElement>("#cancel"),
  copy: find<HTMLButtonElement>("#copy"),
};

/** Also moves the keyboard's focus to the button that ends the work, as the others go dead. */
export function setState(state: "idle" | "working" | "listening"): void {
  const { record, choose, sample, cancel, copy } = buttons;
  document.body.dataset.state = state;
  record.textContent = state === "listening" ? "Stop" : "Record";
  record.disabled = state === "working";
  choose.disabled = sample.disabled = state !== "idle";
  cancel.hidden = state !== "working";
  copy.hidden = state !== "idle" || transcriptText() === "";
  copy.textContent = "Copy";
  find("#level").hidden = state !== "listening";
  if (state !== "idle") (state === "working" ? cancel : record).focus();
}
