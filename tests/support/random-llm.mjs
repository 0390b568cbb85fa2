// Very small language models with seeded random weights, in Hugging Face's format and as GGUF.
//
//   for (const [file, bytes] of randomLlm("qwen3")) app.mount(`/qwen3/${file}`, bytes);
//   node tests/support/random-llm.mjs FOLDER    writes each one to FOLDER/NAME
//
// The fixtures in tests/reference are PyTorch's results for these, so remake them after a change.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gguf } from "./gguf.mjs";
import { json, randomTensors, writeAll } from "./random.mjs";
import { safetensors } from "./safetensors.mjs";

const SIZES = {
  hidden_size: 64,
  intermediate_size: 70,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 512,
  rope_theta: 5000,
  rms_norm_eps: 1e-3,
  tie_word_embeddings: false,
};
const LLAMA3 = {
  rope_type: "llama3",
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 64,
};
const TEMPLATE =
  "{% for m in messages %}{{ eos_token + m.role + ': ' + m.content }}{% endfor %}{{ eos_token }}";

/** `pre` is what GGUF calls the tokenizer, and `biased` matches the layers that have a bias. */
export const RANDOM_LLMS = {
  llama3: { config: { model_type: "llama", rope_scaling: LLAMA3 }, pre: "llama-bpe" },
  biased: {
    config: {
      model_type: "llama",
      attention_bias: true,
      mlp_bias: true,
      num_key_value_heads: 1,
      rope_scaling: { rope_type: "linear", factor: 4 },
    },
    pre: "llama-bpe",
    biased: /_proj$/,
  },
  qwen2: {
    config: { model_type: "qwen2", tie_word_embeddings: true },
    pre: "qwen2",
    biased: /[qkv]_proj$/,
  },
  qwen3: { config: { model_type: "qwen3", head_dim: 24 }, pre: "qwen2" },
  phi: {
    config: { model_type: "phi", partial_rotary_factor: 0.4, layer_norm_eps: 1e-3 },
    pre: "phi-2",
    biased: /./,
  },
};
const TOKENIZERS = { "llama-bpe": "llama3", qwen2: "qwen", "phi-2": "phi2" };

/** Each tensor has its name in both formats. */
function weights(config, biased) {
  const { tensors, add } = randomTensors();
  const { hidden_size: width, intermediate_size: hidden, vocab_size: size } = config;
  const [isPhi, head] = [config.model_type === "phi", config.head_dim ?? 16];
  const [queries, keys] = [config.num_attention_heads * head, config.num_key_value_heads * head];
  const layer = ([name, short], shape, spread, centre) => {
    for (const kind of biased?.test(name) && short !== "token_embd"
      ? ["weight", "bias"]
      : ["weight"]) {
      if (kind === "weight") add(`${name}.weight`, shape, spread, centre);
      else add(`${name}.bias`, [shape[0]], 0.3);
      tensors.at(-1).short = `${short}.${kind}`;
    }
  };
  const linear = (names, outputs, inputs) => layer(names, [outputs, inputs], Math.sqrt(6 / inputs));
  const norm = (names, length = width) => layer(names, [length], 0.3, 1);

  layer(["model.embed_tokens", "token_embd"], [size, width], 0.3);
  norm([isPhi ? "model.final_layernorm" : "model.norm", "output_norm"]);
  if (!config.tie_word_embeddings) linear(["lm_head", "output"], size, width);
  for (let index = 0; index < config.num_hidden_layers; index++) {
    const at = (name, short) => [`model.layers.${index}.${name}`, `blk.${index}.${short}`];
    norm(at("input_layernorm", "attn_norm"));
    for (const part of "qkv") {
      linear(at(`self_attn.${part}_proj`, `attn_${part}`), part === "q" ? queries : keys, width);
    }
    for (const part of config.model_type === "qwen3" ? "qk" : "") {
      norm(at(`self_attn.${part}_norm`, `attn_${part}_norm`), head);
    }
    linear(at(isPhi ? "self_attn.dense" : "self_attn.o_proj", "attn_output"), width, queries);
    linear(at(isPhi ? "mlp.fc1" : "mlp.up_proj", "ffn_up"), hidden, width);
    linear(at(isPhi ? "mlp.fc2" : "mlp.down_proj", "ffn_down"), width, hidden);
    if (isPhi) continue;
    linear(at("mlp.gate_proj", "ffn_gate"), hidden, width);
    norm(at("post_attention_layernorm", "ffn_norm"));
  }
  return tensors;
}

function describe(name, sizes) {
  const { config: changes, pre, biased } = RANDOM_LLMS[name];
  const path = `../reference/fixtures/text/${TOKENIZERS[pre]}.tokenizer.json`;
  const tokenizer = JSON.parse(readFileSync(new URL(path, import.meta.url)));
  const tokens = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = token;
  for (const { content, id } of tokenizer.added_tokens) tokens[id] = content;
  const [first, last] = [0, -1].map((at) => tokenizer.added_tokens.filter((t) => t.special).at(at));
  const ids = { bos_token_id: first.id, eos_token_id: last.id };
  const config = { ...SIZES, ...changes, ...ids, vocab_size: tokens.length, ...sizes };
  return { config, pre, tokenizer, tokens, tensors: weights(config, biased) };
}

/** llama.cpp's order for Llama's queries and keys: the halves of each head of 16 alternate. */
function interleaved({ shape, values }) {
  const width = shape[1] ?? 1;
  return values.map((_, at) => {
    const row = Math.floor(at / width);
    return values[(row - (row % 16) + (row % 2) * 8 + ((row % 16) >> 1)) * width + (at % width)];
  });
}

/** `changes` replace entries of the metadata. */
export function randomGguf(name, { type, changes } = {}) {
  const { config, pre, tokenizer, tokens, tensors } = describe(name);
  const architecture = config.model_type.replace("phi", "phi2");
  const { rope_type, factor } = config.rope_scaling ?? {};
  const own = Object.entries({
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    block_count: config.num_hidden_layers,
    "attention.head_count": config.num_attention_heads,
    "attention.head_count_kv": config.num_key_value_heads,
    "attention.key_length": config.head_dim,
    [`attention.layer_norm${name === "phi" ? "" : "_rms"}_epsilon`]: { f32: 1e-3 },
    "rope.freq_base": { f32: config.rope_theta },
    "rope.dimension_count": name === "phi" ? 6 : undefined,
    ...(rope_type === "linear" && {
      "rope.scaling.type": "linear",
      "rope.scaling.factor": { f32: factor },
    }),
  });
  const types = tokens.map(() => 1);
  for (const { id, special } of tokenizer.added_tokens) types[id] = special ? 3 : 4;
  const metadata = {
    "general.architecture": architecture,
    ...Object.fromEntries(own.map(([key, value]) => [`${architecture}.${key}`, value])),
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": pre,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": types,
    "tokenizer.ggml.merges": tokenizer.model.merges.map((merge) => [merge].flat().join(" ")),
    "tokenizer.ggml.bos_token_id": config.bos_token_id,
    "tokenizer.ggml.eos_token_id": config.eos_token_id,
    "tokenizer.chat_template": TEMPLATE,
    ...changes,
  };
  const stored = tensors.map((tensor) => {
    const isReordered = architecture === "llama" && /attn_[qk]\./.test(tensor.short);
    return { ...tensor, name: tensor.short, ...(isReordered && { values: interleaved(tensor) }) };
  });
  if (rope_type === "llama3") {
    const values = Float32Array.from({ length: 8 }, (_, pair) => {
      const turns = 64 / config.rope_theta ** (pair / 8) / (2 * Math.PI);
      const kept = Math.min(1, Math.max(0, (turns - 1) / 3));
      return 1 / ((1 - kept) / factor + kept);
    });
    stored.push({ name: "rope_freqs.weight", shape: [8], values });
  }
  return gguf(metadata, stored, type);
}

/**
 * `sizes` replace entries of its configuration.
 * @returns {Map<string, Uint8Array>} The checkpoint's files, by name, and the GGUF twins of its usual size.
 */
export function randomLlm(name, sizes) {
  const { config, tokenizer, tokens, tensors } = describe(name, sizes);
  const settings = {
    tokenizer_class: "PreTrainedTokenizerFast",
    eos_token: tokens[config.eos_token_id],
    chat_template: TEMPLATE,
  };
  return new Map([
    ["config.json", json(config)],
    ["tokenizer.json", json(tokenizer)],
    ["tokenizer_config.json", json(settings)],
    ["model.safetensors", safetensors(tensors, "F32")],
    ["f32.gguf", randomGguf(name)],
    ["q8_0.gguf", randomGguf(name, { type: "Q8_0" })],
  ]);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeAll(process.argv[2], Object.keys(RANDOM_LLMS), randomLlm);
}
