/** Gathers a model's files: one that holds it all, or those of a Hugging Face checkpoint. */

import type { ModelFiles, Readable } from "../../../wasm/cpu/cpu.js";
import { Deferred } from "../../deferred.js";
import { SottoError } from "../../errors.js";
import type { DeviceBindings } from "../modules.js";
import type { Check, Entry, Folder } from "./folder.js";

const CONFIG = "config.json";
const TOKENIZER = "tokenizer.json";
const VOCAB = "vocab.json";
const MERGES = "merges.txt";
const ADDED_TOKENS = "added_tokens.json";
const PYTORCH_WEIGHTS = ["pytorch_model.bin", "pytorch_model.bin.index.json"];
const WEIGHTS = "model.safetensors";
const INDEX = "model.safetensors.index.json";
const MOST_SHARDS = 256;
const LONGEST_TEXT_BYTES = 60_000_000;

/** Opens the files in a module, as often as is needed. */
export type Opener = (bindings: DeviceBindings) => ModelFiles;

/** `vet` sees the model's description first, and throws if the rest is not worth fetching. */
export async function gather(
  folder: Folder,
  reader: DeviceBindings,
  vet: (description: ModelFiles) => void,
): Promise<Opener> {
  const chosen = folder.pickSingle();
  const config = chosen ? undefined : await folder.find(CONFIG);
  if (config) return gatherCheckpoint(folder, await readText(config), reader, vet);
  const entry = chosen ?? (await folder.findSingle());
  if (!entry) throw folder.lacks(CONFIG);

  folder.startReporting();
  const file = await entry.read((start, length) => {
    const outline = reader.ModelFiles.outline(start, length);
    if (!outline) return undefined;
    return briefly(outline, (files) => {
      vet(files);
      return files.leastBytes();
    });
  });
  return ({ ModelFiles }) => ModelFiles.single(file);
}

/** Frees the files after `use`. */
export function briefly<Result>(files: ModelFiles, use: (files: ModelFiles) => Result): Result {
  try {
    return use(files);
  } finally {
    files.free();
  }
}

async function gatherCheckpoint(
  folder: Folder,
  config: string,
  reader: DeviceBindings,
  vet: (description: ModelFiles) => void,
): Promise<Opener> {
  const texts = new Map([[CONFIG, config]]);
  let shards: Readable[] = [];
  const open: Opener = ({ ModelFiles }) => {
    const files = ModelFiles.checkpoint(folder.label, shards);
    for (const [name, text] of texts) files.addDocument(name, text);
    return files;
  };
  briefly(open(reader), vet);
  const optional = briefly(open(reader), (files) => files.optionalDocuments());

  // A body is read as soon as its headers come, since until then it holds a connection.
  const [reads, failed] = [[] as Promise<unknown>[], new Deferred<never>()];
  const begin = <Value>(read: Promise<Value>): { read: Promise<Value> } => {
    reads.push(read);
    read.catch(failed.reject);
    return { read };
  };
  const beginText = (name: string, entry: Entry | undefined) =>
    entry && begin(readText(entry).then((text) => texts.set(name, text)));
  const beginShard = async (entry: Entry | Promise<Entry>) =>
    begin((await entry).read(reader.checkSafetensors));
  // What these files say decides which others there are.
  const beginOptional = async (name: string) => beginText(name, await folder.find(name))?.read;
  const beginNested = async () => {
    await Promise.all(optional.map(beginOptional));
    const names = briefly(open(reader), (files) => files.nestedFiles());
    const begun = names.map(async (name) => {
      if (!name.endsWith(".json")) return [await beginShard(folder.require(name))];
      beginText(name, await folder.require(name));
      return [];
    });
    return (await Promise.all(begun)).flat();
  };
  const beginTokenizer = async () => {
    if (beginText(TOKENIZER, await folder.find(TOKENIZER))) return;
    // Many fine-tuned Whisper checkpoints were saved with the older form of tokenizer.
    const isSpeech = briefly(open(reader), (files) => files.isSpeech());
    if (!isSpeech || !beginText(VOCAB, await folder.find(VOCAB))) throw folder.lacks(TOKENIZER);
    beginText(MERGES, await folder.require(MERGES));
    beginText(ADDED_TOKENS, await folder.find(ADDED_TOKENS));
  };
  folder.startListing();
  const listing = Promise.all([
    findShards(folder).then((entries) => Promise.all(entries.map(beginShard))),
    beginNested(),
    beginTokenizer(),
  ]);
  const [own, nested] = await Promise.race([listing, failed.promise]);
  folder.startReporting();
  await Promise.all(reads);
  shards = await Promise.all([...own, ...nested].map(({ read }) => read));
  return open;
}

async function findShards(folder: Folder): Promise<(Entry | Promise<Entry>)[]> {
  const whole = await folder.find(WEIGHTS);
  if (whole) return [whole];
  const index = await folder.find(INDEX);
  if (!index) throw await lacksWeights(folder);
  return shardNames(await readText(index)).map((name) => folder.require(name));
}

async function lacksWeights(folder: Folder): Promise<SottoError> {
  for (const name of PYTORCH_WEIGHTS) {
    if (!(await folder.has(name))) continue;
    const message =
      `There is no ${WEIGHTS} in ${folder.label}, only ${name}. PyTorch's format cannot be read: ` +
      "load the model in transformers, and save it again with `save_pretrained`.";
    return new SottoError("model-not-found", message);
  }
  return folder.lacks(WEIGHTS);
}

function shardNames(index: string): string[] {
  let names: Set<string>;
  try {
    names = new Set(Object.values(JSON.parse(index).weight_map).map(String));
  } catch {
    throw invalid(`${INDEX} has no weight_map that can be read`);
  }
  if (names.size > MOST_SHARDS) throw invalid(`${INDEX} lists over ${MOST_SHARDS} files`);
  const path = [...names].find((name) => name.includes("/"));
  if (path) throw invalid(`${INDEX} lists a path, ${path.slice(0, 100)}`);
  return [...names];
}

const isShortEnough: Check = ({ name, size }, length = size) => {
  if (length <= LONGEST_TEXT_BYTES) return undefined;
  throw invalid(`${name} is over ${LONGEST_TEXT_BYTES / 1e6} MB`);
};

async function readText(entry: Entry): Promise<string> {
  const file = await entry.read(isShortEnough);
  isShortEnough(file, undefined);
  const bytes = new Uint8Array(file.size);
  try {
    file.read(bytes, 0);
  } catch {
    throw invalid(`${file.name} was changed or moved after it was chosen`);
  }
  return new TextDecoder().decode(bytes);
}

function invalid(problem: string): SottoError {
  const message = `The model cannot be loaded: ${problem}. Load a whole checkpoint.`;
  return new SottoError("invalid-model", message);
}
