// A folder and a store of its own, in which to run the CLI or a script.
//
//   const shell = new Shell(t);
//   shell.write("llm", randomLlm("phi"));
//   await shell.says("convert llm");               stdout, of a command that must succeed
//   await shell.refuses("convert none", /no such/);   the same, of one that must fail with one line

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { distDir } from "../../scripts/lib/paths.mjs";

export class Shell {
  /** Nothing of the machine's own hub, token or proxy reaches a command. */
  env = {};

  constructor(t) {
    const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "sotto-shell-")));
    t.after(() => fs.rmSync(root, { recursive: true }));
    this.dir = join(root, "work");
    this.env.SOTTO_CACHE = this.cache = join(root, "cache");
    fs.mkdirSync(this.dir);
  }

  path = (name) => join(this.dir, name);
  read = (name) => fs.readFileSync(this.path(name));
  files = () => fs.readdirSync(this.dir).sort();

  /** A Map of files makes a folder. */
  write(name, content) {
    if (content instanceof Map) {
      for (const [file, bytes] of content) this.write(join(name, file), bytes);
      return;
    }
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
  }

  /** The child has `ended`, a promise of `{ code, stdout, stderr }`. */
  spawn(program, args, { input = "", cwd = "", env } = {}) {
    const child = spawn(program, args, {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      timeout: 120_000,
    });
    child.stdin.on("error", () => {}).end(input);
    const all = Promise.all([
      once(child, "close"),
      text(child.stdout).catch(() => ""),
      text(child.stderr),
    ]);
    return Object.assign(child, {
      ended: all.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })),
    });
  }

  /** `line` is split at spaces, unless it is a list. */
  sotto(line, options) {
    const args = Array.isArray(line) ? line : line.split(" ");
    return this.spawn(process.execPath, [join(distDir, "cli.js"), ...args], options);
  }

  async says(line, options) {
    const { code, stdout, stderr } = await this.sotto(line, options).ended;
    assert.deepEqual({ code, stderr }, { code: 0, stderr: "" }, `${line}`);
    return stdout;
  }

  async refuses(line, cause, options) {
    const { code, stdout, stderr } = await this.sotto(line, options).ended;
    assert.match(stderr, cause, `${line}`);
    assert.match(stderr, /^(sotto: .*\n)+$/, `${line}`);
    assert.equal(
      code,
      /See --help|knows no language|does not know/.test(stderr) ? 2 : 1,
      `${line}`,
    );
    return stdout;
  }

  /** Starts `run(sotto, argument)` in a process of its own. */
  start(run, argument) {
    const library = JSON.stringify(pathToFileURL(join(distDir, "node.js")));
    const call = `await (${run})(await import(${library}), ${JSON.stringify(argument)})`;
    return this.spawn(process.execPath, [
      "--input-type=module",
      "-e",
      `console.log(JSON.stringify(${call} ?? null))`,
    ]);
  }

  /** Gives its result, once the process has exited by itself. */
  async script(run, argument) {
    const { code, stdout, stderr } = await this.start(run, argument).ended;
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  }
}
