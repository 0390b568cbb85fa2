// Checks the manual. Its TypeScript examples must type-check against the built package: each is a
// module of its own, with its page's line numbers, and docs/examples.d.ts has the names that they
// assume. Its relative links must lead to a file, and to a heading if they name one.

import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { root } from "./lib/paths.mjs";
import { Failure, main, runTool } from "./lib/process.mjs";

// Inside the package's folder, so that "sotto" names the package.
const FOLDER = join(root, ".local/doc-examples");
const EXAMPLE = /^```ts\n(.*?)^```/gms;
const CODE_BLOCK = /^ *```.*?^ *```/gms;
const RELATIVE_LINK = /\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)/g;

/**
 * An interface in the docs must be the package's own of that name.
 * @param {string} code
 * @returns {string}
 */
function comparisons(code) {
  const compare = ([, name]) => `true satisfies Same<${name}, import("sotto").${name}>;\n`;
  return Array.from(code.matchAll(/^interface (\w+)/gm), compare).join("");
}

/** @param {string[]} pages */
async function checkExamples(pages) {
  await rm(FOLDER, { recursive: true, force: true });
  await mkdir(FOLDER, { recursive: true });
  for (const page of pages) {
    const text = await readFile(join(root, page), "utf8");
    for (const { 1: code, index } of text.matchAll(EXAMPLE)) {
      const lines = text.slice(0, index).split("\n").length;
      const module = `${"\n".repeat(lines)}${code}${comparisons(code)}export {};\n`;
      await writeFile(join(FOLDER, `${basename(page)}-${lines}.ts`), module);
    }
  }
  const project = {
    extends: "../../tsconfig.json",
    compilerOptions: {
      lib: ["esnext", "dom"],
      types: [],
      noUncheckedIndexedAccess: false,
      skipLibCheck: false,
    },
    include: [".", "../../docs/examples.d.ts"],
  };
  await writeFile(join(FOLDER, "tsconfig.json"), JSON.stringify(project));
  await runTool("tsc", ["--project", FOLDER]);
}

/** @param {string} page */
const proseOf = (page) => readFileSync(join(root, page), "utf8").replace(CODE_BLOCK, "");

/**
 * The anchors that GitHub gives a page's headings.
 * @param {string} page
 * @returns {string[]}
 */
function anchorsOf(page) {
  return Array.from(proseOf(page).matchAll(/^#+ (.+)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
}

/**
 * @param {string} page
 * @returns {string[]} A line for each link that leads nowhere.
 */
function brokenLinks(page) {
  return Array.from(proseOf(page).matchAll(RELATIVE_LINK)).flatMap(([link, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    const resolves =
      existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
    return resolves ? [] : [`${page}: ${link.slice(2, -1)}`];
  });
}

await main(async () => {
  const docs = (await readdir(join(root, "docs"))).filter((name) => name.endsWith(".md"));
  const pages = ["README.md", ...docs.map((name) => `docs/${name}`)];
  await checkExamples(pages);
  const broken = [...pages, "CHANGELOG.md", "examples/README.md"].flatMap(brokenLinks);
  if (broken.length > 0) throw new Failure(`These links are broken:\n${broken.join("\n")}`);
});
