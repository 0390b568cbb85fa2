/** The options that every command takes to find and load a model. */

import { existsSync } from "node:fs";
import process from "node:process";
import { unescape as unescaped } from "node:querystring";
import type { LoadOptions } from "../node.js";
import { type Command, type Flags, oneOf, UsageError } from "./arguments.js";
import { showLoading } from "./terminal.js";

const HUB = "https://huggingface.co";
const URL_START = /^https?:\/\//i;
/** A page or a file on the hub's own site: the repository, the revision, and the file. */
const HUB_PAGE =
  /^https:\/\/(?:www\.)?(?:huggingface|hf)\.co\/([^/?#]+\/[^/?#]+)(?:\/(?:tree|blob|resolve)\/([^/?#]+)(?:\/(?:config\.json|model\.safetensors)|(\/[^?#]+\.(?:gguf|bin)))?)?\/?(?:[?#].*)?$/;

export const MODEL_HELP = "A hub id, a hub file (owner/name/file.gguf), a URL, a folder or a file";

export const LOADING: Command["flags"] = {
  dtype: oneOf("The precision of the weights", "auto", "f32", "f16", "q8", "q4"),
  device: oneOf("Default: cpu. WebGPU needs the package webgpu", "auto", "webgpu", "cpu"),
  revision: { value: "NAME", help: "A branch, tag or commit on the hub. Default: main" },
  hub: { value: "URL", help: `Where hub ids are read from. Default: $HF_ENDPOINT, else ${HUB}` },
  threads: { value: "a count from 1", help: "The most threads to use", pattern: /^0*[1-9]\d*$/ },
};

/** The arguments of a load. The hub's own addresses become ids, so that `--hub` applies to them. */
export function loadArguments(typed: string, flags: Flags): [string, LoadOptions] {
  const { HF_ENDPOINT, HF_TOKEN } = process.env;
  const hub = (flags.hub?.trim() || HF_ENDPOINT?.trim() || HUB).replace(/\/+$/, "");
  const [, id, shown, file = ""] =
    HUB_PAGE.exec(typed.trim())?.map((it) => it && unescaped(it)) ?? [];
  const model = id ? id + file : typed;
  const isLocal = existsSync(model) || /^\.{0,2}[/\\]/.test(model);
  const isHubId = !isLocal && !URL_START.test(model.trim());
  if (
    !existsSync(model) &&
    (isLocal || (isHubId && /^[^/]*(\/[^/]*)?\.(gguf|bin|json|safetensors)$/i.test(model)))
  ) {
    throw new Error(`there is no such file or folder as ${model}`);
  }
  if (flags.revision?.trim() && !isHubId) throw new UsageError("--revision is for hub ids");
  if (isHubId && !URL_START.test(hub)) throw new UsageError(`the hub must be a URL such as ${HUB}`);
  const token = (isHubId || model.trim().startsWith(`${hub}/`)) && HF_TOKEN?.trim();
  const options: LoadOptions = {
    hub,
    revision: flags.revision?.trim() || shown,
    device: (flags.device ?? "cpu") as LoadOptions["device"],
    dtype: flags.dtype as LoadOptions["dtype"],
    threads: flags.threads ? Math.min(Number(flags.threads), 1024) : undefined,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    onProgress: showLoading,
  };
  return [model, options];
}
