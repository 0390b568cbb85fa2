//! What every architecture is built from: weights, layers, key-value caches, batching and the decode
//! loop.

mod batch;
mod cache;
mod conv;
mod decode;
mod host;
mod layers;
mod pass;
mod policy;
mod steps;
mod weights;

pub use batch::{Batcher, Member, PassCounts, Size};
pub use cache::{MOVING_DIVISOR, PagePool, Sequence};
pub use conv::{
    Conv1d, ConvTranspose1d, DepthwiseConv, StockConv1d, StockConv2d, StockConvTranspose1d,
};
pub use decode::{Decoded, Decoder, Rules, Strategy, decode};
pub use host::{Halt, Host, Lane, Lanes, Uninterrupted};
pub use layers::{Embedding, Linear, NormLayer, OutputHead};
pub use pass::{Feed, Pass};
pub use policy::{Need, PrecisionPolicy};
pub use steps::{BatchSlot, Forward, InFlight, Step, Steps, Submitted};
pub use weights::{Loader, Weights};
