//! How long a context, and how large a KV cache, a model gets in the memory that there is.

use serde::Deserialize;
use sotto_kernels::{KvStore, PAGE, Precision};

use super::{Config, Sizes};
use crate::LoadError;
use crate::error::{MB, MEMORY_LIMIT};

/// The default context is the model's own, within this many tokens and bytes.
const DEFAULT_CONTEXT: (usize, u64) = (8192, 1000 * MB);
/// The default context is not cut below this to make a model fit.
const LEAST_CONTEXT: usize = 512;
/// By default, earlier conversations may take one more context's room, up to this.
const DEFAULT_SPARE: u64 = 256 * MB;
/// A GPU has this much of the cache from the start, so that a reply seldom waits for a buffer.
const FIRST_ON_GPU: u64 = 128 * MB;
/// A prompt's tokens in one pass, on the CPU and on a GPU. An abort loses a pass's work.
const CHUNKS: (usize, usize) = (128, 256);

/// What the caller asks of the caches.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CacheOptions {
    pub context_length: Option<usize>,
    pub cache_bytes: Option<f64>,
}

/// How a model is to be held in memory.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// Of the keys and values.
    pub cache: Precision,
    pub context: usize,
    /// For all conversations together, and at least `context`.
    pub cached_positions: usize,
    /// Those of them that there is room for at load.
    pub first_positions: usize,
    /// A prompt's tokens in one pass.
    pub chunk: usize,
    /// The most that the weights and the cache take, with the gaps that its growth leaves.
    pub most_bytes: u64,
}

impl Plan {
    /// Fails if the model cannot fit.
    pub fn new(
        config: &dyn Config,
        precision: Precision,
        on_cpu: bool,
        options: CacheOptions,
    ) -> Result<Self, LoadError> {
        let Sizes { layers, heads, max_positions: longest, can_quantize_cache, .. } =
            config.sizes();
        let cache = if can_quantize_cache { precision } else { precision.unquantized() };
        let weights = config.weight_bytes(precision);
        let position = layers as u64 * KvStore::position_bytes(heads, cache, on_cpu) as u64;
        let positions = |bytes: u64| (bytes.min(MEMORY_LIMIT) / position) as usize / PAGE * PAGE;
        // The caches grow by an eighth at a time.
        let fitting = positions(MEMORY_LIMIT.saturating_sub(weights) / 9 * 8);
        let context = match options.context_length {
            Some(asked) if asked > longest => Err(LoadError::ContextLength { asked, longest })?,
            Some(asked) => asked,
            None => {
                let roomy = DEFAULT_CONTEXT.0.min(positions(DEFAULT_CONTEXT.1));
                roomy.min(fitting).max(LEAST_CONTEXT).min(longest)
            }
        };
        if context > fitting {
            let (weights_mb, cache_mb) = (weights / MB, position * context as u64 / 8 * 9 / MB);
            return Err(LoadError::TooLarge(format!(
                "its weights need {weights_mb} MB and a context of {context} tokens {cache_mb} MB"
            )));
        }
        let whole = context.next_multiple_of(PAGE);
        let wanted = options.cache_bytes.map(|bytes| positions(bytes as u64));
        let wanted = wanted.unwrap_or(whole + whole.min(positions(DEFAULT_SPARE)));
        let cached_positions = wanted.clamp(whole, fitting);
        let (first, chunk) = if on_cpu { (0, CHUNKS.0) } else { (FIRST_ON_GPU, CHUNKS.1) };
        let first_positions = positions(first).clamp(PAGE, cached_positions);
        let most_bytes = weights + 2 * position * cached_positions as u64;
        Ok(Self { cache, context, cached_positions, first_positions, chunk, most_bytes })
    }
}
