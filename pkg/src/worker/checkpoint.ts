/** Gathers the files of a Hugging Face checkpoint. */

import { SottoError } from "../errors.js";
import type { Entry, Folder } from "./folder.js";

const WEIGHTS = "model.safetensors";
const INDEX = "model.safetensors.index.json";
const MOST_SHARDS = 256;
const LONGEST_JSON_BYTES = 64_000_000;

export interface Checkpoint {
  generationConfig: string | undefined;
  tokenizer: string;
  shards: File[];
}

export async function readText(file: File): Promise<string> {
  if (file.size <= LONGEST_JSON_BYTES) return file.text();
  throw invalid(`${file.name} is over ${LONGEST_JSON_BYTES / 1e6} MB`);
}

/** Everything but config.json, which is read first to see whether the rest is worth it. */
export async function readCheckpoint(
  folder: Folder,
  onProgress: (loaded: number, total: number) => void,
): Promise<Checkpoint> {
  const files: { size: number; loaded: number }[] = [];
  let isListed = false;
  const report = (): void => {
    const loaded = files.reduce((sum, file) => sum + file.loaded, 0);
    const total = files.reduce((sum, file) => sum + Math.max(file.size, file.loaded), 0);
    if (isListed) onProgress(loaded, total);
  };
  // A body is read as soon as its headers come, since until then it holds a connection.
  const begin = (entry: Entry): { file: Promise<File> } => {
    const progress = { size: entry.size, loaded: 0 };
    files.push(progress);
    const file = entry.read((count) => {
      progress.loaded += count;
      report();
    });
    const finish = ({ size }: File): void => void Object.assign(progress, { size, loaded: size });
    file.then(finish, () => {});
    return { file };
  };

  const [generation, tokenizer, shards] = await Promise.all([
    folder.find("generation_config.json").then((entry) => entry && begin(entry)),
    folder.require("tokenizer.json").then(begin),
    findShards(folder).then((shards) => Promise.all(shards.map((shard) => shard.then(begin)))),
  ]);
  isListed = true;
  report();
  const read = await Promise.all([
    generation?.file.then(readText),
    tokenizer.file.then(readText),
    Promise.all(shards.map(({ file }) => file)),
  ]);
  report();
  return { generationConfig: read[0], tokenizer: read[1], shards: read[2] };
}

async function findShards(folder: Folder): Promise<Promise<Entry>[]> {
  const whole = await folder.find(WEIGHTS);
  if (whole) return [Promise.resolve(whole)];
  const index = await folder.find(INDEX);
  if (!index) throw folder.lacks(WEIGHTS);
  return shardNames(await readText(await index.read())).map((name) => folder.require(name));
}

function shardNames(index: string): string[] {
  let names: Set<string>;
  try {
    names = new Set(Object.values(JSON.parse(index).weight_map).map(String));
  } catch {
    throw invalid(`${INDEX} has no weight_map that can be read`);
  }
  if (names.size > MOST_SHARDS) throw invalid(`${INDEX} lists over ${MOST_SHARDS} files`);
  return [...names];
}

function invalid(problem: string): SottoError {
  const message = `The model cannot be loaded: ${problem}. Download the checkpoint again.`;
  return new SottoError("invalid-model", message);
}
