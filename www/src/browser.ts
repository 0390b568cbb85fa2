/** Safari, and every browser on iOS. Chromium calls itself AppleWebKit/537. */
export const isWebKit = navigator.userAgent.includes("AppleWebKit/6");

/** It runs as an app, and not in a tab. */
export const isInstalled = matchMedia("(display-mode: standalone)").matches;
