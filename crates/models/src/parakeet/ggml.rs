//! A model as whisper.cpp saves it.

use serde_json::json;
use sotto_formats::{Bundle, Checkpoint, FormatError, Ggml, GgmlParakeet, Strings};

use super::pieces::PIECES;

/// Parts of NeMo's names, and what transformers has in their place.
const NAMES: [(&str, &str); 14] = [
    ("pre_encode.conv", "subsampling.layers"),
    ("pre_encode.out", "subsampling.linear"),
    ("batch_norm", "norm"),
    ("linear_q", "q_proj"),
    ("linear_k", "k_proj"),
    ("linear_v", "v_proj"),
    ("linear_out", "o_proj"),
    ("linear_pos", "relative_k_proj"),
    ("pos_bias", "bias"),
    ("prediction.embed", "embedding"),
    ("prediction.dec_rnn.", ""),
    ("joint.pred", "decoder.decoder_projector"),
    ("joint.enc", "encoder_projector"),
    ("joint_net.2", "head"),
];

/// The same model as a checkpoint would describe it. `weights` have NeMo's names.
pub fn from_ggml(
    file: &Ggml,
    sizes: &GgmlParakeet,
    weights: Checkpoint,
) -> Result<Bundle, FormatError> {
    let Ggml { encoder, .. } = file;
    // What the file leaves out is as whisper.cpp assumes it.
    let config = json!({
        "model_type": "parakeet_tdt",
        "vocab_size": u64::from(file.vocabulary) + 1,
        "decoder_hidden_size": sizes.decoder_width,
        "num_decoder_layers": sizes.decoder_layers,
        "durations": sizes.durations,
        "max_symbols_per_step": sizes.max_symbols,
        "encoder_config": {
            "hidden_size": encoder.width,
            "intermediate_size": 4 * u64::from(encoder.width),
            "num_hidden_layers": encoder.layers,
            "num_attention_heads": encoder.heads,
            "num_mel_bins": file.mel_bins,
            "conv_kernel_size": sizes.conv_kernel,
            "scale_input": false,
            "subsampling_factor": sizes.subsampling_factor,
            "subsampling_conv_channels": sizes.subsampling_channels,
            "subsampling_conv_kernel_size": 3,
            "subsampling_conv_stride": 2,
        },
    });
    let hub_name =
        |name: &str| NAMES.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    let mut bundle = Bundle::new(&file.file, weights.renamed(hub_name)?);
    bundle.add_document("config.json", config.to_string());
    let pieces = file.tokens.iter().map(|piece| String::from_utf8_lossy(piece).into_owned());
    bundle.metadata.set(PIECES, Strings::from_iter(pieces));
    Ok(bundle)
}
