/**
 * Runs in the tab, and so can use nothing from outside itself. Empty text removes the caption.
 * @param {string} text
 */
export function showCaption(text) {
  const caption = document.getElementById("sotto-caption") ?? document.createElement("div");
  if (!text) return caption.remove();
  Object.assign(caption, { id: "sotto-caption", popover: "manual", textContent: text });
  caption.style.cssText = `
    inset: auto 0 8vh; margin: auto; max-width: 80vw; padding: 0.3em 0.6em; border: 0;
    border-radius: 0.3em; background: #000d; color: #fff; font: 24px/1.3 system-ui;
    text-align: center; pointer-events: none`;
  // Shown anew, a popover goes above a video that has since gone full screen.
  document.documentElement.append(caption);
  caption.showPopover();
}
