/** Gathers a model's files: one that holds it all, a voice's two, or those of a Hugging Face checkpoint. */

import type { Readable } from "../../../wasm/cpu/cpu.js";
import { Deferred } from "../../deferred.js";
import { SottoError } from "../../errors.js";
import { toFailure } from "../../worker/failures.js";
import { estimateOf, type LoadContext, type Opener } from "../files.js";
import type { Convert } from "./converting.js";
import type { Check, FileSource, FoundFile } from "./source.js";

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

/** A model of the wrong kind or size is refused by its description, before the rest is fetched. */
export async function gather(source: FileSource, context: LoadContext): Promise<Opener> {
  const onnx = source.onnxName(context.options.task === "voice");
  if (onnx) return gatherVoice(source, onnx, context);
  const chosen = source.pickSingle();
  // It comes first, so that an unreachable hub is not taken for one that lacks the 8-bit file.
  const config = chosen ? undefined : await source.find(CONFIG).then((it) => it && readText(it));
  const quantized = await gatherQuantized(source, context);
  if (quantized) return quantized;
  if (config !== undefined) return gatherCheckpoint(source, config, context);
  const found = chosen ?? (await source.findSingle());
  if (!found) throw context.options.task === "voice" ? lacksVoice(source) : source.lacks(CONFIG);
  return gatherSingle(source, found, context);
}

/** A download that breaks off is kept, and is not given up for the larger checkpoint. */
async function gatherQuantized(
  source: FileSource,
  context: LoadContext,
): Promise<Opener | undefined> {
  const found = ["auto", "q8"].includes(context.options.dtype) && (await source.findQuantized());
  if (!found) return undefined;
  try {
    const open = await gatherSingle(source, found, context);
    estimateOf(open, context.reader);
    return open;
  } catch (error) {
    if (!["invalid-model", "model-not-found"].includes(toFailure(error).code)) throw error;
    source.forgetLast();
    return undefined;
  }
}

async function gatherSingle(
  source: FileSource,
  found: FoundFile,
  { reader, options }: LoadContext,
): Promise<Opener> {
  source.startReporting();
  const file = await found.read((start, length) => {
    using outline = reader.ModelFiles.outline(start, length, options);
    outline?.estimate();
    return outline?.leastBytes();
  });
  return ({ ModelFiles }) => ModelFiles.single(file, options);
}

async function gatherVoice(
  source: FileSource,
  name: string,
  { reader, options }: LoadContext,
): Promise<Opener> {
  if (options.task && options.task !== "voice") {
    throw invalid(`${name} is an ONNX file, and only voices are read from those`);
  }
  const found = await source.findDescription(name);
  if (!found) throw source.lacks(`${name}.json`);
  const description = await readText(found);
  reader.checkVoiceFile(description);
  const weights = (await source.findSingle()) ?? (await source.require(name));
  source.startReporting();
  const file = await weights.read(reader.checkOnnx);
  return ({ ModelFiles }) => ModelFiles.onnx(file, description, options);
}

function lacksVoice({ label }: FileSource): SottoError {
  const advice = `Name one, such as "en_US-ljspeech-medium", or give its .onnx and .onnx.json files.`;
  return new SottoError("model-not-found", `There is no voice in ${label}. ${advice}`);
}

async function gatherCheckpoint(
  source: FileSource,
  config: string,
  { reader, options }: LoadContext,
): Promise<Opener> {
  const texts = new Map([[CONFIG, config]]);
  let shards: Readable[] = [];
  const open: Opener = ({ ModelFiles }) => {
    const files = ModelFiles.checkpoint(source.label, shards, options);
    for (const [name, text] of texts) files.addDocument(name, text);
    return files;
  };
  using described = open(reader);
  const { dtype } = described.estimate();
  const [optional, acceptsSlowTokenizer] = [
    described.optionalDocuments(),
    described.acceptsSlowTokenizer(),
  ];
  const convert: Convert = (start) => {
    if (reader.checkSafetensors(start, undefined) === undefined) return undefined;
    using files = open(reader);
    return files.streamConverter(start);
  };
  const findShard: Find = described.convertsOnArrival()
    ? (name) => source.findConverting(name, dtype, convert)
    : (name) => source.find(name);

  // A body is read as soon as its headers come, since until then it holds a connection.
  const [reads, failed] = [[] as Promise<unknown>[], new Deferred<never>()];
  const begin = <Value>(read: Promise<Value>): { read: Promise<Value> } => {
    reads.push(read);
    read.catch(failed.reject);
    return { read };
  };
  const beginText = (name: string, found: FoundFile | undefined) =>
    found && begin(readText(found).then((text) => texts.set(name, text)));
  const beginShard = async (found: FoundFile | Promise<FoundFile>) =>
    begin((await found).read(reader.checkSafetensors));
  // What these files say decides which others there are.
  const beginOptional = async (name: string) => beginText(name, await source.find(name))?.read;
  const beginNested = async () => {
    await Promise.all(optional.map(beginOptional));
    using files = open(reader);
    const begun = files.nestedFiles().map(async (name) => {
      if (!name.endsWith(".json")) return [await beginShard(source.require(name))];
      beginText(name, await source.require(name));
      return [];
    });
    return (await Promise.all(begun)).flat();
  };
  const beginTokenizer = async () => {
    if (beginText(TOKENIZER, await source.find(TOKENIZER))) return;
    if (!acceptsSlowTokenizer || !beginText(VOCAB, await source.find(VOCAB)))
      throw source.lacks(TOKENIZER);
    beginText(MERGES, await source.require(MERGES));
    beginText(ADDED_TOKENS, await source.find(ADDED_TOKENS));
  };
  source.startListing();
  const listing = Promise.all([
    findShards(source, findShard).then((found) => Promise.all(found.map(beginShard))),
    beginNested(),
    beginTokenizer(),
  ]);
  const [own, nested] = await Promise.race([listing, failed.promise]);
  source.startReporting();
  await Promise.all(reads);
  shards = await Promise.all([...own, ...nested].map(({ read }) => read));
  return open;
}

type Find = (name: string) => Promise<FoundFile | undefined>;

async function findShards(
  source: FileSource,
  find: Find,
): Promise<(FoundFile | Promise<FoundFile>)[]> {
  const whole = await find(WEIGHTS);
  if (whole) return [whole];
  const index = await source.find(INDEX);
  if (!index) throw await lacksWeights(source);
  return shardNames(await readText(index)).map(
    async (name) => (await find(name)) ?? Promise.reject(source.lacks(name)),
  );
}

async function lacksWeights(source: FileSource): Promise<SottoError> {
  for (const name of PYTORCH_WEIGHTS) {
    if (!(await source.has(name))) continue;
    const message =
      `There is no ${WEIGHTS} in ${source.label}, only ${name}. PyTorch's format cannot be read: ` +
      "load the model in transformers, and save it again with `save_pretrained`.";
    return new SottoError("model-not-found", message);
  }
  return source.lacks(WEIGHTS);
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

async function readText(found: FoundFile): Promise<string> {
  const file = await found.read(isShortEnough);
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
