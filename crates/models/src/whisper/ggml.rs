//! A model as whisper.cpp saves it. Its file leaves out what OpenAI's own code knows.

use serde_json::json;
use sotto_formats::{Bundle, Checkpoint, FormatError, Ggml, GgmlStack, Strings};
use sotto_text::{Token, spell_bytes};

use super::openai::control_tokens;
use super::vocabulary::RANKED_TOKENS;

/// What marks speakers and sounds in subtitles. Each is suppressed with a space before it or none.
const NOT_SPEECH: &str = "\
    \" # ( ) * + / : ; < = > @ [ \\ ] ^ _ ` { | } ~ 「 」 『 』 << >> <<< >>> -- --- -( -[ (' (\" \
    (( )) ((( ))) [[ ]] {{ }} ♪♪ ♪♪♪ ♩ ♪ ♫ ♬ ♭ ♮ ♯";
/// The first two bytes of each of those notes.
const NOTE: &[u8] = &[0xe2, 0x99];

/// The same model as a checkpoint would describe it. `weights` have OpenAI's names.
pub fn from_ggml(
    file: &Ggml,
    decoder: GgmlStack,
    weights: Checkpoint,
) -> Result<Bundle, FormatError> {
    let (Ggml { encoder, .. }, size) = (file, file.vocabulary as usize);
    let parts = control_tokens(size)
        .and_then(|(ids, controls)| Some((file.tokens.get(..ids.start)?, controls)));
    let Some((text, controls)) = parts else {
        let cause = "its vocabulary is not Whisper's".into();
        return Err(FormatError::Damaged { file: file.file.clone(), cause });
    };
    let tokens = Strings::from_iter(text.iter().map(|bytes| spell_bytes(bytes)).chain(controls));

    let config = json!({
        "model_type": "whisper",
        "vocab_size": size,
        "num_mel_bins": file.mel_bins,
        "d_model": encoder.width,
        "encoder_layers": encoder.layers,
        "encoder_attention_heads": encoder.heads,
        "encoder_ffn_dim": 4 * u64::from(encoder.width),
        "max_source_positions": encoder.positions,
        "decoder_layers": decoder.layers,
        "decoder_attention_heads": decoder.heads,
        "decoder_ffn_dim": 4 * u64::from(decoder.width),
        "max_target_positions": decoder.positions,
    });
    let space = text.iter().position(|token| token == b" ");
    let generation = json!({
        "suppress_tokens": not_speech(text),
        "begin_suppress_tokens": Vec::from_iter(space.into_iter().chain([text.len()])),
    });

    let mut bundle = Bundle::new(&file.file, weights.renamed(hub_name)?);
    bundle.add_document("config.json", config.to_string());
    bundle.add_document("generation_config.json", generation.to_string());
    bundle.metadata.set(RANKED_TOKENS, tokens);
    Ok(bundle)
}

fn not_speech(tokens: &[Vec<u8>]) -> Vec<Token> {
    let symbols = Vec::from_iter(NOT_SPEECH.split(' ').map(str::as_bytes).chain([NOTE]));
    // Within a word, these two are speech.
    let is_symbol = |token: &[u8]| {
        matches!(token, b" -" | b" '")
            || symbols.contains(&token.strip_prefix(b" ").unwrap_or(token))
    };
    (0..).zip(tokens).filter(|(_, token)| is_symbol(token)).map(|(id, _)| id).collect()
}

/// What transformers calls a tensor.
fn hub_name(name: &str) -> String {
    let name = name.replace(".mlp.0.", ".fc1.").replace(".mlp.2.", ".fc2.");
    let parts = name.split('.').map(|part| match part {
        "positional_embedding" => "embed_positions.weight",
        "token_embedding" => "embed_tokens",
        "ln" | "ln_post" => "layer_norm",
        "blocks" => "layers",
        "attn" => "self_attn",
        "attn_ln" => "self_attn_layer_norm",
        "cross_attn" => "encoder_attn",
        "cross_attn_ln" => "encoder_attn_layer_norm",
        "mlp_ln" => "final_layer_norm",
        "query" => "q_proj",
        "key" => "k_proj",
        "value" => "v_proj",
        "out" => "out_proj",
        other => other,
    });
    Vec::from_iter(["model"].into_iter().chain(parts)).join(".")
}
