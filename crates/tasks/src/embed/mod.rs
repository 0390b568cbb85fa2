//! Sentence embeddings, for any [`Encoder`]: sentence-transformers' input, pooling and later modules.

mod description;
mod embedder;
mod head;
mod input;
mod modules;
mod pooling;

use async_trait::async_trait;
use burn::tensor::Tensor;
pub(crate) use description::{Description, OPTIONAL_DOCUMENTS};
pub use embedder::Embedder;
pub(crate) use modules::module_files;
use sotto_formats::FormatError;
use sotto_kernels::Precision;
use sotto_nn::{Halt, Host, Need, Weights};
use sotto_text::Token;

use crate::error::{MB, MEMORY_LIMIT};
use crate::{Estimate, LoadError, Workload};

/// One text's widest activation must fit in a buffer that every GPU can bind.
const MOST_ACTIVATIONS: usize = (128 << 20) / size_of::<f32>();
/// About the activations, in rows of the widest, and the pages that the CPU holds for each token.
const ROWS_PER_TOKEN: usize = 6;
/// The hidden size of MiniLM.
const WIDEST_SMALL: usize = 384;
/// The tokens of a usual call, and the launches of a usual encoder, which has twelve layers.
const USUAL_CALL: (f64, f64) = (128.0, 100.0);

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub vocab_size: usize,
    pub hidden_size: usize,
    /// The columns of the widest activation.
    pub widest: usize,
    /// In one text.
    pub max_tokens: usize,
}

pub trait Config {
    fn sizes(&self) -> Sizes;

    /// The name under which [`Self::need`] and [`Self::load`] know one of the checkpoint's tensors.
    fn rename(&self, tensor: &str) -> String {
        tensor.into()
    }

    fn need(&self, tensor: &str) -> Need;

    fn weight_bytes(&self, precision: Precision) -> u64;

    fn load(&self, weights: &Weights) -> Result<Box<dyn Encoder>, FormatError>;
}

#[async_trait(?Send)]
pub trait Encoder {
    /// `[tokens, hidden size]`, for one text after another. No text may depend on the others.
    async fn forward(&self, texts: &[Vec<Token>], host: &dyn Host) -> Result<Tensor<2>, Halt>;
}

impl Sizes {
    /// The most tokens that any device can take through a layer together.
    fn most_rows(&self) -> usize {
        MOST_ACTIVATIONS / self.widest
    }
}

/// Of any tensor in a checkpoint, those of its Dense modules among them.
pub(crate) fn need(config: &dyn Config, tensor: &str) -> Need {
    let is_dense = tensor.rsplit('.').nth(1) == Some("linear");
    if is_dense { Need::Exact } else { config.need(&config.rename(tensor)) }
}

pub(crate) fn estimate(config: &dyn Config, precision: Precision) -> Result<Estimate, LoadError> {
    let sizes = config.sizes();
    let pass = sizes.max_tokens.min(sizes.most_rows()) * sizes.widest * size_of::<f32>();
    let (weight_bytes, working_bytes) =
        (config.weight_bytes(precision), (ROWS_PER_TOKEN * pass) as u64);
    let table = sizes.vocab_size as u64 * sizes.hidden_size as u64;
    let in_layers = (config.weight_bytes(Precision::F32) / 4).saturating_sub(table);
    let (multiplications, launches) = (USUAL_CALL.0 * in_layers as f64, USUAL_CALL.1);
    let workload =
        Workload { multiplications, streamed_bytes: 0.0, launches, reads: 1.0, most_reads: 1.0 };
    let is_small = sizes.hidden_size <= WIDEST_SMALL;
    match weight_bytes + working_bytes {
        ..=MEMORY_LIMIT => {
            Ok(Estimate { weight_bytes, working_bytes, is_small, precomputes: None, workload })
        }
        bytes => Err(LoadError::TooLarge(format!("it needs {} MB", bytes / MB))),
    }
}
