// examples/extension, installed from the tarball and used through its toolbar button.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { findChromium } from "../../scripts/lib/programs.mjs";
import { pack } from "../../scripts/lib/tarball.mjs";
import { installExample } from "../support/example.mjs";
import { SAMPLE, serve } from "../support/index.mjs";
import { CDN, serveRemoteHosts } from "../support/remote-hosts.mjs";

// A busy machine drops a little of a tab's audio, so any of these will do.
const HEARD = /you say|into text|your own|computer/i;

test("the extension captions a tab, until a click or another site", {
  timeout: 180_000,
}, async (t) => {
  const packed = await pack();
  const { dir } = await installExample("extension", packed.dir);
  const hosts = await serveRemoteHosts();
  const site = await serve({ mounts: { "/speech.ogg": SAMPLE.audio } });
  const profile = await chromium.launchPersistentContext(join(packed.dir, "profile"), {
    executablePath: findChromium(),
    ignoreDefaultArgs: ["--disable-extensions", "--mute-audio"],
    args: [...hosts.flags, "--enable-unsafe-extension-debugging"],
  });
  t.after(async () => {
    await Promise.all([profile.close(), hosts.close(), site.close()]);
    packed.remove();
  });
  profile.setDefaultTimeout(90_000);
  const browser = await profile.browser().newBrowserCDPSession();
  const { id } = await browser.send("Extensions.loadUnpacked", { path: dir });
  const background = profile.serviceWorkers()[0] ?? (await profile.waitForEvent("serviceworker"));

  const page = await profile.newPage();
  await page.goto(site.url);
  await page.evaluate(() => Object.assign(new Audio("/speech.ogg"), { loop: true }).play());
  const { targetInfos } = await browser.send("Target.getTargets", { filter: [{ type: "tab" }] });
  const { targetId } = targetInfos.find(({ url }) => url.startsWith(site.url));
  const click = () => browser.send("Extensions.triggerAction", { id, targetId });
  const documents = () =>
    background.evaluate(async () => {
      return (await chrome.runtime.getContexts({ contextTypes: ["OFFSCREEN_DOCUMENT"] })).length;
    });

  const caption = page.locator("#sotto-caption");
  await click();
  await caption.filter({ hasText: HEARD }).waitFor();
  assert.equal(await documents(), 1);
  await click();
  await caption.waitFor({ state: "detached" });
  assert.equal(await documents(), 0);

  await click();
  await caption.waitFor();
  assert.equal(await documents(), 1);
  await page.goto(`${CDN}/sotto/capture.js`);
  while ((await documents()) > 0) await sleep(100, undefined, { signal: t.signal });
});
