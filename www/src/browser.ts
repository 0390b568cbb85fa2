/** Safari, and every browser on iOS. Chromium calls itself AppleWebKit/537. */
export const isWebKit = navigator.userAgent.includes("AppleWebKit/6");
