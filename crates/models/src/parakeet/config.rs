//! A checkpoint's `config.json`.

use serde::Deserialize;
use sotto_audio::HOP;
use sotto_formats::Bundle;
use sotto_tasks::{LoadError, check_ranges, parse, refuse};
use sotto_text::Token;

const FILE: &str = "config.json";

#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    model_type: String,
    /// With the blank.
    pub vocab_size: usize,
    pub encoder_config: EncoderConfig,
    /// CTC's blank.
    pad_token_id: Option<usize>,
    /// The rest are a transducer's.
    blank_token_id: Option<usize>,
    #[serde(default)]
    pub decoder_hidden_size: usize,
    #[serde(default)]
    pub num_decoder_layers: usize,
    #[serde(default)]
    pub durations: Vec<usize>,
    #[serde(default)]
    pub max_symbols_per_step: usize,
    hidden_act: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct EncoderConfig {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_mel_bins: usize,
    pub conv_kernel_size: usize,
    pub scale_input: bool,
    pub subsampling_factor: usize,
    pub subsampling_conv_channels: usize,
    pub subsampling_conv_kernel_size: usize,
    subsampling_conv_stride: usize,
    hidden_act: Option<String>,
    subsampler_hidden_act: Option<String>,
}

impl Config {
    pub fn of(model: &Bundle) -> Result<Self, LoadError> {
        let config: Self = parse(FILE, model.require_document(FILE)?)?;
        config.encoder_config.check()?;
        check_ranges(FILE, &[("vocab_size", config.vocab_size, 2..=1 << 18)])?;
        check_ranges(FILE, &[("the blank's id", config.blank_id(), 0..=config.vocab_size - 1)])?;
        if config.is_transducer() {
            let longest = config.durations.iter().copied().max().unwrap_or(0);
            let sizes = [
                ("decoder_hidden_size", config.decoder_hidden_size, 1..=8192),
                ("num_decoder_layers", config.num_decoder_layers, 1..=16),
                ("max_symbols_per_step", config.max_symbols_per_step, 1..=100),
                ("the count of durations", config.durations.len(), 1..=64),
                ("the longest duration", longest, 0..=64),
            ];
            check_ranges(FILE, &sizes)?;
            check_activation("hidden_act", &config.hidden_act, "relu")?;
        }
        Ok(config)
    }

    pub fn is_transducer(&self) -> bool {
        self.model_type == "parakeet_tdt"
    }

    /// What the encoder's output is projected onto: the joint network's input, or CTC's logits.
    pub fn projected_width(&self) -> usize {
        if self.is_transducer() { self.decoder_hidden_size } else { self.vocab_size }
    }

    pub fn blank(&self) -> Token {
        self.blank_id() as Token
    }

    fn blank_id(&self) -> usize {
        let given = if self.is_transducer() { self.blank_token_id } else { self.pad_token_id };
        given.unwrap_or(self.vocab_size - 1)
    }
}

impl EncoderConfig {
    fn check(&self) -> Result<(), LoadError> {
        let sizes = [
            ("hidden_size", self.hidden_size, 2..=8192),
            ("intermediate_size", self.intermediate_size, 1..=32_768),
            ("num_hidden_layers", self.num_hidden_layers, 1..=128),
            ("num_mel_bins", self.num_mel_bins, 8..=256),
            ("conv_kernel_size", self.conv_kernel_size, 3..=127),
            ("subsampling_factor", self.subsampling_factor, 4..=8),
            ("subsampling_conv_channels", self.subsampling_conv_channels, 2..=2048),
            ("subsampling_conv_kernel_size", self.subsampling_conv_kernel_size, 3..=7),
            ("subsampling_conv_stride", self.subsampling_conv_stride, 2..=2),
        ];
        check_ranges(FILE, &sizes)?;
        let fault = if !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            "hidden_size does not split into num_attention_heads"
        } else if (self.conv_kernel_size * self.subsampling_conv_kernel_size).is_multiple_of(2) {
            "a convolution's kernel has an even size"
        } else if !self.subsampling_factor.is_power_of_two() {
            "subsampling_factor is no power of two"
        } else {
            check_activation("hidden_act", &self.hidden_act, "silu")?;
            return check_activation("subsampler_hidden_act", &self.subsampler_hidden_act, "relu");
        };
        refuse(FILE, fault)
    }

    /// The samples in one frame of the encoder's output.
    pub fn frame(&self) -> usize {
        HOP * self.subsampling_factor
    }

    /// For one frame, attention aside.
    pub fn frame_multiplications(&self) -> u64 {
        let columns = 7 * self.hidden_size + 4 * self.intermediate_size;
        (self.num_hidden_layers * self.hidden_size) as u64 * columns as u64
    }
}

fn check_activation(key: &str, given: &Option<String>, known: &str) -> Result<(), LoadError> {
    match given {
        Some(other) if other != known => {
            refuse(FILE, format!("{key} is \"{other}\", not \"{known}\""))
        }
        _ => Ok(()),
    }
}
