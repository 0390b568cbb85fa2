//! The memory and the work that a model's sizes imply.

use sotto_kernels::{KvStore, Precision};
use sotto_tasks::{Estimate, Workload};

use super::Config;
use super::padding::{suits_stored_padding, window_bytes};

/// Whole windows of keys and values that calls may hold at once, the padding among them.
const WINDOWS_HELD: u64 = 6;
/// What the decoder's keys and values may take for all the windows under way, on the CPU and on a GPU.
const BATCH_BYTES: (u64, u64) = (128_000_000, 512_000_000);
const LARGEST_BATCH: u64 = 64;
/// The width of whisper-base.
const WIDEST_SMALL: usize = 512;
/// For the samples and log-mels of the recordings that the worker admits at once.
const AUDIO_BYTES: u64 = 90_000_000;
/// A usual call is five seconds: the positions that are encoded with stored padding, and the tokens.
const USUAL_CALL: (usize, f64) = (284, 20.0);
/// For the language, the first and the last token, and word times.
const READS: f64 = 4.0;

/// How many windows fit in the memory for those under way, and the bytes of each.
pub fn max_batch(config: &Config, precision: Precision, on_cpu: bool) -> (u64, u64) {
    let heads = config.heads(config.decoder_attention_heads);
    let bytes = |positions: usize, precision| {
        positions as u64 * KvStore::position_bytes(heads, precision, on_cpu) as u64
    };
    let text = bytes(config.max_target_positions / 2, precision.unquantized());
    let window =
        config.decoder_layers as u64 * (bytes(config.max_source_positions, precision) + text);
    let budget = if on_cpu { BATCH_BYTES.0 } else { BATCH_BYTES.1 };
    ((budget / window).clamp(1, LARGEST_BATCH), window)
}

pub fn estimate(config: &Config, weight_bytes: u64, precision: Precision) -> Estimate {
    let row = config.encoder_ffn_dim + 16 * config.d_model;
    let pass = (config.max_source_positions * row * size_of::<f32>()) as u64;
    let (windows, each) = max_batch(config, precision, true);
    let caches = WINDOWS_HELD * window_bytes(config, precision, true) + windows * each;
    let uses_padding = suits_stored_padding(config, precision, true);
    Estimate {
        weight_bytes,
        working_bytes: caches + pass + AUDIO_BYTES,
        is_small: config.d_model <= WIDEST_SMALL,
        precomputes: uses_padding.then_some("padding"),
        workload: workload(config, precision, uses_padding),
    }
}

fn workload(config: &Config, precision: Precision, uses_padding: bool) -> Workload {
    let (all, tokens) = (config.max_source_positions, USUAL_CALL.1);
    let rows = if uses_padding { USUAL_CALL.0.min(all) } else { all } as f64;
    let [width, encoders, decoders] =
        [config.d_model, config.encoder_layers, config.decoder_layers].map(|it| it as f64);
    let encoded =
        encoders * config.encoder_row_multiplications() as f64 + decoders * 2.0 * width * width;
    let layer = 6 * config.d_model + 2 * config.decoder_ffn_dim + 2 * all;
    let step = width * (decoders * layer as f64 + config.vocab_size as f64);
    Workload {
        multiplications: rows * encoded,
        streamed_bytes: tokens * step * precision.bits() as f64 / 8.0,
        launches: 8.0 * encoders + tokens * (8.0 * decoders + 8.0),
        reads: READS,
        most_reads: READS,
    }
}
