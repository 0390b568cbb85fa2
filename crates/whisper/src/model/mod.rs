//! A loaded model: the network, its caches and the stored padding.

mod encode;
mod padding;
mod queries;

use std::cell::RefCell;

use burn::tensor::{Device, Tensor};
use sotto_audio::{HOP, LogMel};
use sotto_formats::{Bundle, Checkpoint};
use sotto_kernels::{Attending, KvStore, PAGE, Precision, Unread, ops};
use sotto_nn::{Batcher, Feed, Lanes, PagePool, Pass, PassCounts, Sequence, Size, Steps, Weights};

pub use self::encode::Encoded;
use self::encode::Request;
pub(crate) use self::padding::stored_speech;
use self::padding::{suits_stored_padding, window_bytes};
pub(crate) use self::queries::{Audio, Queries};
use crate::config::{Config, Generation};
use crate::network::{Decoder, Encoder};
use crate::vocabulary::Vocabulary;
use crate::{Language, LoadError, Task};

/// Samples in one encoder position: 20 ms.
pub const POSITION: usize = 2 * HOP;
/// Whole windows of keys and values that calls may hold at once, the padding among them.
const WINDOWS_HELD: u64 = 6;
/// What the decoder's keys and values may take for all the windows under way, on the CPU and on a GPU.
const BATCH_BYTES: (u64, u64) = (128_000_000, 512_000_000);
const MOST_PLACES: u64 = 64;

pub struct Whisper {
    pub(crate) config: Config,
    pub(crate) vocabulary: Vocabulary,
    /// What a call gets if it does not say.
    pub(crate) language: Option<Language>,
    pub(crate) task: Task,
    alignment_heads: Vec<(usize, usize)>,
    pub(crate) device: Device,
    mel: LogMel,
    encoder: Encoder,
    decoder: Decoder,
    encoder_cache: RefCell<PagePool>,
    audio_cache: RefCell<PagePool>,
    text_cache: RefCell<PagePool>,
    uses_padding: bool,
    padding: Option<Encoded>,
    encodings: Lanes<Batcher<Request, Encoded>>,
    pub(crate) steps: Lanes<Steps<Audio>>,
    /// The most windows that should be under way at once, for the memory that they take.
    pub places: usize,
    pub passes: PassCounts,
}

/// How many windows fit in the memory for those under way, and the bytes of each.
fn places(config: &Config, precision: Precision, on_cpu: bool) -> (u64, u64) {
    let heads = config.heads(config.decoder_attention_heads);
    let bytes = |positions: usize, precision| {
        positions as u64 * KvStore::position_bytes(heads, precision, on_cpu) as u64
    };
    let text = bytes(config.max_target_positions / 2, precision.unquantised());
    let window =
        config.decoder_layers as u64 * (bytes(config.max_source_positions, precision) + text);
    let room = if on_cpu { BATCH_BYTES.0 } else { BATCH_BYTES.1 };
    ((room / window).clamp(1, MOST_PLACES), window)
}

impl Whisper {
    /// Fails on whatever [`Self::load`] would fail on before it reads the weights.
    pub fn check(model: &Bundle) -> Result<(), LoadError> {
        Vocabulary::new(model, &Config::of(model)?, &Generation::of(model)?).map(drop)
    }

    /// The most that the weights, the caches and a pass take on the CPU.
    pub fn most_bytes(config: &Config, weights: &Checkpoint, precision: Precision) -> u64 {
        let row = config.encoder_ffn_dim + 16 * config.d_model;
        let pass = (config.max_source_positions * row * size_of::<f32>()) as u64;
        let weights = config.policy(weights, precision).bytes(weights);
        let (places, each) = places(config, precision, true);
        weights + WINDOWS_HELD * window_bytes(config, precision, true) + pass + places * each
    }

    /// `progress` is told how many weights have been read, and of how many.
    pub fn load(
        model: Bundle,
        device: &Device,
        precision: Precision,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Self, LoadError> {
        let (config, generation) = (Config::of(&model)?, Generation::of(&model)?);
        let vocabulary = Vocabulary::new(&model, &config, &generation)?;
        drop(model.metadata);
        let policy = config.policy(&model.weights, precision);
        let (encoder, decoder) = Weights::load(model.weights, device, &policy, progress, |all| {
            let bare = all.has("encoder.conv1.weight");
            let model = if bare { all.clone() } else { all.at("model") };
            let proj_out = (!config.is_tied()).then(|| all.at("proj_out"));
            let encoder = Encoder::load(model.at("encoder"), &config)?;
            Ok::<_, LoadError>((encoder, Decoder::load(model.at("decoder"), proj_out, &config)?))
        })?;

        let pool = |layers, heads, precision, positions: usize| {
            let shape = config.heads(heads);
            RefCell::new(PagePool::new(layers, shape, precision, positions.div_ceil(PAGE), device))
        };
        // With stored padding, the caches hold that and one window. Without it, no encoder layer
        // needs its keys once it is done, so they all use one store.
        let on_cpu = *device == Device::flex();
        let uses_padding = suits_stored_padding(&config, precision, on_cpu);
        let (encoder_stores, windows) =
            if uses_padding { (config.encoder_layers, 2) } else { (1, 1) };
        let audio = windows * config.max_source_positions.next_multiple_of(PAGE);
        // The start token's page is kept beside the text that goes on from it.
        let text = PAGE + config.max_target_positions;
        let (layers, heads) = (config.decoder_layers, config.decoder_attention_heads);
        Ok(Self {
            encoder_cache: pool(encoder_stores, config.encoder_attention_heads, precision, audio),
            audio_cache: pool(layers, heads, precision, audio),
            text_cache: pool(layers, heads, precision.unquantised(), text),
            alignment_heads: config.alignment_heads(&generation),
            language: vocabulary.configured_language(&generation),
            task: vocabulary.configured_task(&generation),
            mel: LogMel::new(config.num_mel_bins),
            device: device.clone(),
            uses_padding,
            padding: None,
            encodings: Lanes::new(|| Batcher::new(Size::rows(config.max_source_positions))),
            steps: Lanes::new(|| Steps::new(config.max_target_positions)),
            places: places(&config, precision, on_cpu).0 as usize,
            passes: PassCounts::default(),
            config,
            vocabulary,
            encoder,
            decoder,
        })
    }

    /// The most samples that the encoder takes at once.
    pub fn window(&self) -> usize {
        self.config.max_source_positions * POSITION
    }

    /// An empty cache for the decoder.
    pub fn text(&self) -> Sequence {
        self.text_cache.borrow().sequence()
    }

    /// Makes room for the tokens of `feeds`.
    pub(crate) fn pass(&self, feeds: &mut [Feed<Sequence>]) -> Pass {
        Pass::over(feeds, &mut self.text_cache.borrow_mut())
    }

    /// The wanted logits of each feed, row after row, from a pass of their own.
    pub fn logits(&self, encoded: &Encoded, feeds: &mut [Feed<Sequence>]) -> Tensor<2> {
        let pass = self.pass(feeds);
        self.passes.count(pass.sequences());
        let (x, _) = self.run_decoder(&pass, &[encoded.audio.seen_by(pass.tokens.len())], None);
        self.decoder.logits(&ops::gather(&x, &pass.wanted, 1))
    }

    /// The last layer's output, and every layer's cross-attention queries.
    fn run_decoder(
        &self,
        pass: &Pass,
        heard: &[Attending],
        unread: Option<&Unread>,
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        let (mut text, audio) = (self.text_cache.borrow_mut(), self.audio_cache.borrow());
        let positions = Vec::from_iter(pass.positions.iter().copied().map(Some));
        let (mut x, mut queries) =
            (self.decoder.embed(&pass.tokens, unread, &positions), Vec::new());
        let stores = text.layers.iter_mut().zip(&audio.layers);
        for (layer, (text, audio)) in self.decoder.layers.iter().zip(stores) {
            let (output, asked) = layer.forward(&x, (pass, text), (heard, audio));
            x = output;
            queries.push(asked);
        }
        (x, queries)
    }
}
