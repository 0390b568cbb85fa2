//! NVIDIA's Parakeet: a FastConformer `encoder`, and a token-and-duration `transducer` or a CTC head.

mod config;
mod encoder;
mod ggml;
mod pieces;
mod recognizer;
mod search;
mod subsampling;
mod transducer;

use std::rc::Rc;

use async_trait::async_trait;
use sotto_audio::{NemoLogMel, SAMPLE_RATE};
use sotto_formats::{Bundle, Checkpoint, FormatError};
use sotto_kernels::{Precision, download};
use sotto_nn::{Halt, Host, Linear, Loader, Need, PassCounts, PrecisionPolicy};
use sotto_tasks::asr::{self, Capabilities, OptionError, SpeechOptions};
use sotto_tasks::{Estimate, LoadError, Workload};

pub use self::config::Config;
use self::encoder::Encoder;
pub use self::ggml::from_ggml;
use self::pieces::Pieces;
use self::recognizer::Recognizer;
pub use self::search::{Emission, Search};
use self::transducer::Transducer;

/// The most samples in a window. It makes more errors in 30 s, and skips whole sentences in two minutes.
const WINDOW: usize = 15 * SAMPLE_RATE;
/// For the samples of the recordings that the worker admits at once.
const AUDIO_BYTES: u64 = 90_000_000;
const USUAL_CALL: usize = 5 * SAMPLE_RATE;

pub struct Parakeet {
    config: Config,
    pieces: Pieces,
    mel: NemoLogMel,
    encoder: Encoder,
    /// Onto the joint network's input, or onto CTC's logits.
    projector: Linear,
    transducer: Option<Transducer>,
    passes: PassCounts,
}

pub fn config(model: &Bundle) -> Result<Box<dyn asr::Config>, LoadError> {
    Ok(Box::new(Config::of(model)?))
}

impl asr::Config for Config {
    fn need(&self, tensor: &str) -> Need {
        match tensor {
            _ if tensor.ends_with("num_batches_tracked") => Need::Nothing,
            _ if tensor.contains("depthwise_conv") => Need::Exact,
            _ if tensor.starts_with("encoder.layers") && !tensor.contains("relative") => Need::Any,
            _ => Need::EightBits,
        }
    }

    /// Pointwise convolutions and the LSTM's weights become plain matrices, which can be quantized.
    fn arrange(&self, weights: Checkpoint) -> Result<Checkpoint, FormatError> {
        weights.squeezed().renamed(|name| {
            match name.strip_prefix("decoder.lstm.").and_then(|rest| rest.split_once('_')) {
                Some((kind @ ("weight" | "bias"), layer)) => format!("decoder.lstm.{layer}.{kind}"),
                _ => name.into(),
            }
        })
    }

    fn converts_on_arrival(&self) -> bool {
        true
    }

    fn estimate(&self, weights: &Checkpoint, precision: Precision) -> Estimate {
        let encoder = &self.encoder_config;
        let (layers, frames) = (encoder.num_hidden_layers, WINDOW.div_ceil(encoder.frame()));
        // The positions of each layer, and a pass in each lane.
        let row = (2 * layers + 16) * encoder.hidden_size
            + 2 * (encoder.intermediate_size + self.vocab_size);
        let usual = (USUAL_CALL / encoder.frame()) as u64 * encoder.frame_multiplications();
        Estimate {
            weight_bytes: PrecisionPolicy::new(weights, precision, &|it| self.need(it))
                .bytes(weights),
            working_bytes: frames as u64 * (row * size_of::<f32>()) as u64 + AUDIO_BYTES,
            is_small: false,
            precomputes: None,
            workload: Workload {
                multiplications: usual as f64,
                streamed_bytes: 0.0,
                launches: 15.0 * layers as f64,
                reads: 2.0,
                most_reads: 2.0,
            },
        }
    }

    fn check(&self, model: &Bundle) -> Result<(), LoadError> {
        Pieces::of(model, self).map(drop)
    }

    fn load(&self, model: Bundle, loader: &Loader) -> Result<Box<dyn asr::Model>, LoadError> {
        Ok(Box::new(Parakeet::load(self.clone(), model, loader)?))
    }
}

#[async_trait(?Send)]
impl asr::Model for Parakeet {
    /// One window fills its matmuls, so a batch would only delay the first.
    fn capabilities(&self) -> Capabilities {
        Capabilities { window: WINDOW, max_batch: 1, note: None }
    }

    fn passes(&self) -> &PassCounts {
        &self.passes
    }

    fn recognizer(
        self: Rc<Self>,
        options: &SpeechOptions,
    ) -> Result<Box<dyn asr::Recognizer>, OptionError> {
        Ok(Box::new(Recognizer::new(self, options)?))
    }

    async fn warm_up(self: Rc<Self>, host: &dyn Host) -> Result<(), Halt> {
        let mut random = fastrand::Rng::with_seed(0);
        let noise = Vec::from_iter((0..SAMPLE_RATE / 2).map(|_| random.f32() - 0.5));
        let search = Search { model: &self, width: 1, context: None, forbidden: &[] };
        search.run(&self.encode(&noise, host).await?, host).await.map(drop)
    }
}

impl Parakeet {
    pub fn load(config: Config, model: Bundle, loader: &Loader) -> Result<Self, LoadError> {
        let (pieces, sizes) = (Pieces::of(&model, &config)?, &config.encoder_config);
        drop(model.metadata);
        let weights = asr::Config::arrange(&config, model.weights)?;
        let need = |name: &str| asr::Config::need(&config, name);
        let (encoder, projector, transducer) = loader.read(weights, &need, |all| {
            let encoder = Encoder::load(all.at("encoder"), sizes, WINDOW.div_ceil(sizes.frame()))?;
            let transducer = config.is_transducer().then(|| Transducer::load(all, &config));
            let name = if config.is_transducer() { "encoder_projector" } else { "ctc_head" };
            let projector =
                Linear::load(all.at(name), sizes.hidden_size, config.projected_width())?;
            Ok::<_, FormatError>((encoder, projector, transducer.transpose()?))
        })?;
        let (mel, passes) = (NemoLogMel::new(sizes.num_mel_bins), PassCounts::default());
        Ok(Self { config, pieces, mel, encoder, projector, transducer, passes })
    }

    /// For each frame, the joint network's input or CTC's logits.
    pub async fn encode(&self, samples: &[f32], host: &dyn Host) -> Result<Vec<f32>, Halt> {
        let x = self.encoder.forward(&self.mel.compute(samples), host).await?;
        self.passes.count(1);
        Ok(download(self.projector.forward(&x)).await?)
    }
}
