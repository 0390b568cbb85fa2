/** Gathers the files of a Hugging Face checkpoint. */

import { SottoError } from "../errors.js";
import type { Report } from "./engine.js";
import type { Entry, Folder } from "./folder.js";
import { checked, type HeaderCheck } from "./header.js";

const WEIGHTS = "model.safetensors";
const INDEX = "model.safetensors.index.json";
const MOST_SHARDS = 256;
const LONGEST_JSON_BYTES = 64_000_000;

export interface Checkpoint {
  /** The text of each optional file that was asked for, if it is there. */
  optional: (string | undefined)[];
  tokenizer: string;
  shards: File[];
}

async function readText(file: File): Promise<string> {
  if (file.size <= LONGEST_JSON_BYTES) return file.text();
  throw invalid(`${file.name} is over ${LONGEST_JSON_BYTES / 1e6} MB`);
}

export async function readConfig(folder: Folder): Promise<string> {
  return readText(await (await folder.require("config.json")).read());
}

/** Everything but config.json, which is read first to see whether the rest is worth it. */
export async function readCheckpoint(
  folder: Folder,
  optionalNames: string[],
  checkShard: HeaderCheck,
  onProgress: Report,
): Promise<Checkpoint> {
  const files: { size: number; loaded: number }[] = [];
  let isListed = false;
  const report = (): void => {
    const loaded = files.reduce((sum, file) => sum + file.loaded, 0);
    const total = files.reduce((sum, file) => sum + Math.max(file.size, file.loaded), 0);
    if (isListed) onProgress("download", loaded, total);
  };
  // A body is read as soon as its headers come, since until then it holds a connection.
  const begin = (entry: Entry): { file: Promise<File> } => {
    const progress = { size: entry.size, loaded: 0 };
    files.push(progress);
    const file = entry.read((piece) => {
      progress.loaded += piece.length;
      report();
    });
    const finish = ({ size }: File): void => void Object.assign(progress, { size, loaded: size });
    file.then(finish, () => {});
    return { file };
  };

  const [optional, tokenizer, shards] = await Promise.all([
    Promise.all(
      optionalNames.map((name) => folder.find(name).then((entry) => entry && begin(entry))),
    ),
    folder.require("tokenizer.json").then(begin),
    findShards(folder).then((shards) =>
      Promise.all(shards.map((shard) => shard.then((entry) => begin(checked(entry, checkShard))))),
    ),
  ]);
  isListed = true;
  report();
  const read = await Promise.all([
    Promise.all(optional.map((found) => found?.file.then(readText))),
    tokenizer.file.then(readText),
    Promise.all(shards.map(({ file }) => file)),
  ]);
  report();
  return { optional: read[0], tokenizer: read[1], shards: read[2] };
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
