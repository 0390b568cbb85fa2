/** Loads a language model. */

import type { ChatModel, ChatPackage, ChatPlanner } from "../../../wasm/cpu/cpu.js";
import type { LoadProgress } from "../../model.js";
import type { Calls } from "../../protocol.js";
import { readCheckpoint, readConfig } from "../checkpoint.js";
import { Engine, type Report, UNINTERRUPTED } from "../engine.js";
import { Folder } from "../folder.js";
import { checked, type HeaderCheck } from "../header.js";
import { Grammars } from "./grammars.js";
import { Prompts } from "./prompts.js";

const OPTIONAL = ["generation_config.json", "tokenizer_config.json", "chat_template.jinja"];

export interface ChatEngine extends Engine<ChatModel> {
  prompts: Prompts;
  grammars: Grammars;
}

/** Opens files that have been downloaded. */
type Opener = (planner: ChatPlanner) => ChatPackage;

export async function loadChat(
  request: Calls["loadChat"]["request"],
  onProgress: (progress: LoadProgress) => void,
): Promise<ChatEngine> {
  const { assets, location, dtype, wishes } = request;
  let open: Opener | undefined;
  const engine = new Engine<ChatModel>(request, {
    isBrief: async () => false,
    async build({ instantiate, report, isLast }) {
      const { ChatModel, ChatPlanner, checkSafetensors } = await instantiate();
      const planner = new ChatPlanner(dtype, wishes);
      open ??= await download(new Folder(location), planner, checkSafetensors, report);
      const model = await ChatModel.load(open(planner), report, UNINTERRUPTED);
      if (isLast) open = undefined;
      // It must not change if the model moves to another device.
      wishes.contextLength = model.contextLength();
      return model;
    },
  });
  await engine.load(onProgress);
  const prompts = await Prompts.load(engine, assets);
  return Object.assign(engine, { prompts, grammars: new Grammars(engine, assets) });
}

async function download(
  folder: Folder,
  planner: ChatPlanner,
  checkShard: HeaderCheck,
  report: Report,
): Promise<Opener> {
  const single = await folder.findSingle();
  if (single) {
    let loaded = 0;
    report("download", 0, single.size);
    const entry = checked(single, (start, length) => planner.checkGguf(start, length));
    const file = await entry.read((piece) => {
      loaded += piece.length;
      report("download", loaded, Math.max(loaded, single.size));
    });
    report("download", file.size, file.size);
    return (planner) => planner.openGguf(file);
  }
  const config = await readConfig(folder);
  planner.checkConfig(config);
  const { optional, tokenizer, shards } = await readCheckpoint(
    folder,
    OPTIONAL,
    checkShard,
    report,
  );
  const [generation, settings, template] = optional;
  return (planner) => planner.openHub(config, generation, tokenizer, settings, template, shards);
}
