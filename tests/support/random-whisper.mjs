// Very small Whisper checkpoints with seeded random weights, in Hugging Face's format.
//
//   for (const [file, bytes] of randomWhisper("bf16")) app.mount(`/bf16/${file}`, bytes);
//   node tests/support/random-whisper.mjs FOLDER    writes each one to FOLDER/NAME
//
// The fixtures in tests/reference are PyTorch's results for these, so remake them after a change.

import { fileURLToPath } from "node:url";
import { json, product, randomTensors, writeAll } from "./random.mjs";
import { safetensors } from "./safetensors.mjs";
import { smallTokenizer } from "./small-tokenizer.mjs";

// No size is a multiple of a block or a page. The window is 3 s.
const SIZES = {
  d_model: 40,
  num_mel_bins: 80,
  encoder_layers: 2,
  decoder_layers: 2,
  encoder_attention_heads: 2,
  decoder_attention_heads: 2,
  encoder_ffn_dim: 70,
  decoder_ffn_dim: 50,
  max_source_positions: 150,
  max_target_positions: 24,
};

export const RANDOM_MODELS = {
  f32: {},
  sharded: { shards: 3 },
  f16: { dtype: "F16", config: { num_mel_bins: 128, encoder_layers: 3, decoder_layers: 1 } },
  bf16: { dtype: "BF16", config: { decoder_attention_heads: 4, tie_word_embeddings: false } },
};

function weights(config) {
  const [{ tensors, add }, width] = [randomTensors(), config.d_model];
  const linear = (name, ...shape) => {
    add(`${name}.weight`, shape, Math.sqrt(3 / product(shape.slice(1))));
    if (!name.endsWith("k_proj")) add(`${name}.bias`, [shape[0]], 0.1);
  };
  const norm = (name, gain = 1) => {
    add(`${name}.weight`, [width], 0.3 * gain, gain);
    add(`${name}.bias`, [width], 0.1);
  };

  linear("model.encoder.conv1", width, config.num_mel_bins, 3);
  linear("model.encoder.conv2", width, width, 3);
  add("model.encoder.embed_positions.weight", [config.max_source_positions, width], 0.3);
  norm("model.encoder.layer_norm");
  // A faint embedding keeps the decoder from repeating its input, and a high gain makes it sure.
  add("model.decoder.embed_tokens.weight", [config.vocab_size, width], 0.2);
  add("model.decoder.embed_positions.weight", [config.max_target_positions, width], 3);
  norm("model.decoder.layer_norm", 10);
  if (!config.tie_word_embeddings) add("proj_out.weight", [config.vocab_size, width], 0.2);
  for (const side of ["encoder", "decoder"]) {
    for (let index = 0; index < config[`${side}_layers`]; index++) {
      const layer = `model.${side}.layers.${index}`;
      for (const attention of side === "encoder" ? ["self_attn"] : ["self_attn", "encoder_attn"]) {
        norm(`${layer}.${attention}_layer_norm`);
        for (const part of ["q", "k", "v", "out"]) {
          linear(`${layer}.${attention}.${part}_proj`, width, width);
        }
      }
      norm(`${layer}.final_layer_norm`);
      linear(`${layer}.fc1`, config[`${side}_ffn_dim`], width);
      linear(`${layer}.fc2`, width, config[`${side}_ffn_dim`]);
    }
  }
  return tensors;
}

/**
 * @param {keyof typeof RANDOM_MODELS | object} name Or the same kind of description.
 * @returns {Map<string, Uint8Array>} The checkpoint's files, by name.
 */
export function randomWhisper(name) {
  const { dtype = "F32", shards = 1, config: changes, fillers } = RANDOM_MODELS[name] ?? name;
  const { tokenizer, ids, fragments } = smallTokenizer(fillers);
  const end = ids["<|endoftext|>"];
  const config = {
    model_type: "whisper",
    tie_word_embeddings: true,
    ...SIZES,
    ...changes,
    vocab_size:
      ids["<|notimestamps|>"] + (changes?.max_source_positions ?? SIZES.max_source_positions) + 2,
    decoder_start_token_id: ids["<|startoftranscript|>"],
    pad_token_id: end,
    bos_token_id: end,
    eos_token_id: end,
    begin_suppress_tokens: null,
  };
  // Every token that is left is a word, so a word's probability is its token's.
  const generation = { is_multilingual: true, suppress_tokens: fragments };
  const files = new Map([
    ["config.json", json(config)],
    ["generation_config.json", json(generation)],
    ["tokenizer.json", json(tokenizer)],
  ]);

  const tensors = weights(config);
  if (shards === 1) return files.set("model.safetensors", safetensors(tensors, dtype));
  const index = { metadata: {}, weight_map: {} };
  for (let shard = 0; shard < shards; shard++) {
    const file = `model-0000${shard + 1}-of-0000${shards}.safetensors`;
    const held = tensors.filter((_, position) => position % shards === shard);
    files.set(file, safetensors(held, dtype));
    for (const tensor of held) index.weight_map[tensor.name] = file;
  }
  return files.set("model.safetensors.index.json", json(index));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeAll(process.argv[2], Object.keys(RANDOM_MODELS), randomWhisper);
}
