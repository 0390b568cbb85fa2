// The time and the memory that a long file takes. Peak memory is read from Linux's /proc.

import { readFileSync } from "node:fs";
import { convert } from "../scripts/lib/audio.mjs";
import { listClips, withModel } from "./browser.mjs";

/** @param {import("./run.mjs").Settings} settings */
export async function long(settings) {
  const [{ path }] = listClips(settings.audio);
  const table = {};
  for (const minutes of settings.minutes ? [settings.minutes] : [12, 120]) {
    const looped = ["-stream_loop", "-1", "-i", path, "-map", "1:a", "-t", `${60 * minutes}`];
    const file = await convert(path, "mp3", [...looped, "-ar", "44100", "-b:a", "64k"]);
    table[`${minutes} min`] = await withModel(settings, async (run, { page }) => {
      const { text, duration, ms, memoryBytes } = await run("transcribeFile", file);
      return {
        seconds: Math.round(ms / 1000),
        "times real time": Math.round((1000 * duration) / ms),
        words: text.split(" ").length,
        "wasm MB": Math.round(memoryBytes / 1e6),
        "renderer's peak MB": Math.round((await peakBytes(page.context().browser())) / 1e6),
      };
    });
  }
  return { table };
}

/**
 * @param {import("playwright-core").Browser} browser
 * @returns {Promise<number>} The most resident memory that any renderer process has had.
 */
async function peakBytes(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]);
  return 1024 * Math.max(...peaks.map(Number));
}
