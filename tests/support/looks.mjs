// Checks a view as it stands, on a phone and on a desktop, in light and in dark.
// With SCREENSHOTS=folder, each is also saved there.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";

const LOOKS = [
  [{ width: 320, height: 568 }, "dark"],
  [{ width: 320, height: 568 }, "light"],
  [{ width: 390, height: 780 }, "dark"],
  [{ width: 390, height: 780 }, "light"],
  [{ width: 1280, height: 800 }, "dark"],
  [{ width: 1280, height: 800 }, "light"],
];

/** An address, an option between backticks, or an error's code. */
const FOR_DEVELOPERS =
  /https?:\/\/|`|\bCORS\b|\b(invalid|unknown|empty|unsupported|damaged|microphone|model|storage)-[a-z]+/;

/** Runs in the page. */
async function faultsOf() {
  // Neither a role nor a colour depends on the narrowest layout.
  const audit = innerWidth > 320 && (await window.axe.run({ resultTypes: ["violations"] }));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const tooWide = all("html, main, nav, .view, .notices, .feed, .toolbar, dialog").filter(
    (box) => box.scrollWidth > box.clientWidth,
  );
  const hidden = all(".docked :is(button, input), .player button, .notices progress").filter(
    (it) => {
      const { x, y, width, height } = it.getBoundingClientRect();
      const top = document.elementFromPoint(x + width / 2, y + height / 2);
      return !it.contains(top) && !document.querySelector("dialog");
    },
  );
  return [
    ...(audit.violations ?? []).map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    ...tooWide.map((box) => `${box.localName}.${box.className} scrolls sideways`),
    ...hidden.map((it) => `out of sight: ${it.outerHTML}`),
  ];
}

export async function assertLooksRight(page, name) {
  assert.doesNotMatch(await page.locator("body").textContent(), FOR_DEVELOPERS, name);
  await page.evaluate(axe.source);
  for (const [size, colorScheme] of LOOKS) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const look = `${name}-${size.width}-${colorScheme}`;
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${look}.png`) });
    assert.deepEqual(await page.evaluate(faultsOf), [], look);
  }
}
