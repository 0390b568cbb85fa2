// A service worker cannot start workers or capture audio, so an offscreen document does both.
// Chrome may stop this script at any time, so it keeps no state: the document's address has the tab.

import { showCaption } from "./overlay.js";

/**
 * @param {number} tabId
 * @param {string} text
 */
function show(tabId, text) {
  const injection = { target: { tabId }, func: showCaption, args: [text] };
  // The tab may be closed, or on a page that takes no scripts.
  return chrome.scripting.executeScript(injection).catch(() => {});
}

/** @returns {Promise<number | undefined>} The tab that is being captioned. */
async function captionedTab() {
  const [context] = await chrome.runtime.getContexts({ contextTypes: ["OFFSCREEN_DOCUMENT"] });
  return context && Number(new URL(context.documentUrl).searchParams.get("tab"));
}

/** @param {number} tabId */
async function start(tabId) {
  const stream = await chrome.tabCapture.getMediaStreamId({ targetTabId: tabId });
  await chrome.offscreen.createDocument({
    url: `offscreen.html?${new URLSearchParams({ tab: tabId, stream })}`,
    reasons: ["USER_MEDIA", "WORKERS"],
    justification: "Transcribes the tab's audio.",
  });
  await chrome.action.setBadgeText({ tabId, text: "CC" });
}

/**
 * Closing the document ends the capture and frees the model.
 * @param {number} tabId
 * @param {string} message What is left on the page.
 */
async function stop(tabId, message) {
  if ((await captionedTab()) === tabId) await chrome.offscreen.closeDocument();
  await chrome.action.setBadgeText({ tabId, text: "" }).catch(() => {});
  await show(tabId, message);
}

/** @param {number} tabId */
async function toggle(tabId) {
  const current = await captionedTab();
  if (current !== undefined) await stop(current, "");
  if (current !== tabId) await start(tabId).catch((error) => stop(tabId, error.message));
}

/** @param {{ tabId: number, text: string, isOver?: boolean }} caption */
async function relay({ tabId, text, isOver }) {
  if ((await captionedTab()) === tabId) await (isOver ? stop : show)(tabId, text);
}

// One at a time, so that a double click or a late caption finds what the step before has left.
const inTurn = (step) => void navigator.locks.request("captions", step);

chrome.action.onClicked.addListener((tab) => inTurn(() => toggle(tab.id)));
chrome.tabs.onUpdated.addListener((tabId, _, { url }) => {
  // A click grants access to one site. Once the tab has left that, its address is hidden too.
  if (!url) inTurn(() => relay({ tabId, text: "", isOver: true }));
});
chrome.runtime.onMessage.addListener((caption) => inTurn(() => relay(caption)));
