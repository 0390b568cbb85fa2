// Parakeet checkpoints with seeded random weights: "tdt" is shaped as parakeet-tdt-0.6b-v3 is, and "ctc"
// as parakeet-ctc-0.6b.
//
//   node tests/support/random-parakeet.mjs FOLDER    writes each to FOLDER/NAME, and FOLDER/tdt/ggml.bin
//
// Run tests/reference/make_parakeet_fixtures.py again after a change.

import { fileURLToPath } from "node:url";
import { TYPES, words } from "./ggml.mjs";
import { json, randomTensors, writeAll } from "./random.mjs";
import { safetensors } from "./safetensors.mjs";

const [WIDTH, HEADS, LAYERS, CHANNELS, KERNEL, DECODER] = [64, 2, 2, 32, 9, 32];
const BINS = { tdt: 128, ctc: 80 };
const DURATIONS = [0, 1, 2, 3, 4];
const SYLLABLES = [..."bdklmrst"].flatMap((consonant) => [..."aio"].map((it) => consonant + it));
const ENGLISH = ["<unk>", ...SYLLABLES.flatMap((it) => [`▁${it}`, it])];
const PIECES = { tdt: [...ENGLISH, "<|en|>", "▁да", "▁же", "ну", "▁το", "."], ctc: ENGLISH };

function tensorsOf(name) {
  const { tensors, add } = randomTensors();
  const layer = (at, shape, hasBias = true, gain = 1) => {
    add(`${at}.weight`, shape, gain * Math.sqrt(3 / shape.slice(1).reduce((a, b) => a * b)));
    if (hasBias) add(`${at}.bias`, [shape[0]], 0.2);
  };
  const norm = (at) => {
    add(`${at}.weight`, [WIDTH], 0.3, 1);
    add(`${at}.bias`, [WIDTH], 0.1);
  };
  const [isCtc, tokens] = [name === "ctc", PIECES[name].length + 1];
  for (const index of [0, 2, 3, 5, 6]) {
    const shape = index > 0 && index % 3 === 0 ? [CHANNELS, 1, 1] : [1, 3, 3];
    layer(`encoder.subsampling.layers.${index}`, [CHANNELS, ...shape], true, 2);
  }
  layer("encoder.subsampling.linear", [WIDTH, (CHANNELS * BINS[name]) / 8], true, isCtc ? 0.1 : 1);
  for (let index = 0; index < LAYERS; index++) {
    const at = `encoder.layers.${index}`;
    for (const part of ["feed_forward1", "feed_forward2"]) {
      layer(`${at}.${part}.linear1`, [4 * WIDTH, WIDTH], isCtc);
      layer(`${at}.${part}.linear2`, [WIDTH, 4 * WIDTH], isCtc);
    }
    for (const part of "qkvo") layer(`${at}.self_attn.${part}_proj`, [WIDTH, WIDTH], isCtc);
    layer(`${at}.self_attn.relative_k_proj`, [WIDTH, WIDTH], false, 2);
    for (const part of "uv") add(`${at}.self_attn.bias_${part}`, [HEADS, WIDTH / HEADS], 1);
    layer(`${at}.conv.pointwise_conv1`, [2 * WIDTH, WIDTH, 1], isCtc);
    layer(`${at}.conv.depthwise_conv`, [WIDTH, 1, KERNEL], isCtc);
    layer(`${at}.conv.pointwise_conv2`, [WIDTH, WIDTH, 1], isCtc);
    norm(`${at}.conv.norm`);
    add(`${at}.conv.norm.running_mean`, [WIDTH], 0.2);
    add(`${at}.conv.norm.running_var`, [WIDTH], 0.1, 0.2);
    add(`${at}.conv.norm.num_batches_tracked`, [], 0);
    for (const part of ["feed_forward1", "self_att", "conv", "feed_forward2", "out"]) {
      norm(`${at}.norm_${part}`);
    }
  }
  if (isCtc) layer("ctc_head", [tokens, WIDTH, 1], true, 8);
  else {
    layer("encoder_projector", [DECODER, WIDTH]);
    add("decoder.embedding.weight", [tokens, DECODER], 2);
    for (const part of ["ih_l0", "hh_l0", "ih_l1", "hh_l1"]) {
      add(`decoder.lstm.weight_${part}`, [4 * DECODER, DECODER], 0.8);
      add(`decoder.lstm.bias_${part}`, [4 * DECODER], 0.2);
    }
    layer("decoder.decoder_projector", [DECODER, DECODER], true, 3);
    layer("joint.head", [tokens + DURATIONS.length, DECODER], true, 8);
  }
  // The blank is as common as it is in speech.
  tensors.at(-1).values[tokens - 1] = 10;
  return tensors;
}

/** @returns {Map<string, Uint8Array>} The checkpoint's files, by their names. */
export function randomParakeet(name) {
  const [pieces, isCtc] = [PIECES[name], name === "ctc"];
  const transducer = {
    blank_token_id: pieces.length,
    decoder_hidden_size: DECODER,
    num_decoder_layers: 2,
    durations: DURATIONS,
    max_symbols_per_step: 10,
  };
  const config = {
    model_type: `parakeet_${name}`,
    vocab_size: pieces.length + 1,
    pad_token_id: isCtc ? pieces.length : 0,
    ...(isCtc ? {} : transducer),
    encoder_config: {
      model_type: "parakeet_encoder",
      hidden_size: WIDTH,
      intermediate_size: 4 * WIDTH,
      num_hidden_layers: LAYERS,
      num_attention_heads: HEADS,
      num_mel_bins: BINS[name],
      conv_kernel_size: KERNEL,
      attention_bias: isCtc,
      convolution_bias: isCtc,
      scale_input: isCtc,
      subsampling_factor: 8,
      subsampling_conv_channels: CHANNELS,
      subsampling_conv_kernel_size: 3,
      subsampling_conv_stride: 2,
    },
  };
  const vocab = Object.fromEntries(pieces.map((piece, id) => [piece, id]));
  return new Map([
    ["config.json", json(config)],
    ["tokenizer.json", json({ model: { type: "BPE", vocab, merges: [] } })],
    ["model.safetensors", safetensors(tensorsOf(name), "F32")],
  ]);
}

const NEMO_NAMES = [
  ["subsampling.layers", "pre_encode.conv"],
  ["subsampling.linear", "pre_encode.out"],
  ["conv.norm.", "conv.batch_norm."],
  ["relative_k_proj", "linear_pos"],
  ["o_proj", "linear_out"],
  [/\b([qkv])_proj/, "linear_$1"],
  ["attn.bias", "attn.pos_bias"],
  ["decoder.embedding", "decoder.prediction.embed"],
  ["decoder.lstm", "decoder.prediction.dec_rnn.lstm"],
  ["decoder.decoder_projector", "joint.pred"],
  ["encoder_projector", "joint.enc"],
  ["joint.head", "joint.joint_net.2"],
];

/** whisper.cpp adds up each LSTM layer's two biases, and swaps its last two gates. */
function withFoldedLstm(tensors) {
  return tensors.flatMap(({ name, shape, values }) => {
    if (!name.includes("lstm")) return [{ name, shape, values }];
    if (name.includes("bias_ih")) return [];
    const other = tensors.find((it) => it.name === name.replace("bias_hh", "bias_ih"));
    const sums = values.map((value, at) => value + (other.name === name ? 0 : other.values[at]));
    const gate = values.length / 4;
    const swapped = sums.map((_, at) => sums[at + [0, 0, gate, -gate][Math.floor(at / gate)]]);
    return [{ name: name.replace("bias_hh", "bias_h"), shape, values: swapped }];
  });
}

/** The "tdt" model as whisper.cpp's file, with the encoder's matrices in one `type`. */
export function parakeetGgml(type) {
  const pieces = PIECES.tdt.map((piece) => Buffer.from(piece));
  const parts = [
    words(0x67676d6c, pieces.length, 5000, WIDTH, HEADS, LAYERS, BINS.tdt, TYPES[type].file, 512),
    words(8, CHANNELS, KERNEL, DECODER, 2, DURATIONS.length, 10, BINS.tdt, 257),
    Buffer.alloc(4 * BINS.tdt * 257),
    words(400, ...new Array(400).fill(0), ...DURATIONS, pieces.length),
    ...pieces.flatMap((piece) => [words(piece.length), piece]),
  ];
  for (const tensor of withFoldedLstm(tensorsOf("tdt"))) {
    const name = NEMO_NAMES.reduce((name, [from, to]) => name.replace(from, to), tensor.name);
    let shape = tensor.shape.length === 4 ? tensor.shape : tensor.shape.filter((it) => it > 1);
    if (/pre_encode\.conv.*bias/.test(name)) shape = [1, shape[0], 1, 1];
    const isMatrix = shape.length === 2 && /^encoder.*(?<!depthwise_conv)\.weight$/.test(name);
    const { id, encode } = TYPES[isMatrix ? type : "f32"];
    parts.push(words(shape.length, name.length, id, ...shape.toReversed()));
    parts.push(Buffer.from(name), encode(tensor.values));
  }
  return Buffer.concat(parts);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeAll(process.argv[2], ["tdt", "ctc"], randomParakeet);
  writeAll(process.argv[2], ["tdt"], () => [["ggml.bin", parakeetGgml("f32")]]);
}
