//! What cannot be followed exactly is named, and never passed over.

use serde_json::{Value, json};
use sotto_kernels::Precision;

use super::{files, load};

/// Sets one value of a file, and checks that the load fails with `cause`.
fn assert_refused(model: &str, file: &str, pointer: &str, value: Value, cause: &str) {
    let mut changed = files(model);
    let mut json: Value = changed.document(file).unwrap().unwrap().parse().unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    json.pointer_mut(parent).unwrap()[key] = value;
    changed.add_document(file, json.to_string());
    let error = load(changed, Precision::Q8).err().map(|error| error.to_string());
    assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{pointer}: {error:?}");
}

#[test]
fn a_network_that_is_not_supported() {
    for (pointer, value, cause) in [
        ("/model_type", json!("mpnet"), "\"mpnet\""),
        ("/position_embedding_type", json!("alibi"), "\"alibi\""),
        ("/is_decoder", json!(true), "is_decoder"),
        ("/hidden_act", json!("swish"), "\"swish\""),
        ("/num_attention_heads", json!(0), "number of heads is 0"),
        ("/num_attention_heads", json!(5), "does not split"),
        ("/hidden_size", json!(1u64 << 31), "hidden size is"),
        ("/layer_norm_eps", json!(-1), "layer_norm_eps"),
        ("/vocab_size", json!(10), "know only 10"),
        ("/num_hidden_layers", json!(3), "encoder.layer.2"),
        ("/max_position_embeddings", json!(512), "position_embeddings"),
    ] {
        assert_refused("dense", "config.json", pointer, value, cause);
    }
}

#[test]
fn modules_and_settings_that_are_not_supported() {
    let (own, whole) = ("sentence_bert_config.json", "config_sentence_transformers.json");
    for (file, pointer, value, cause) in [
        ("modules.json", "/2/type", json!("sentence_transformers.models.LSTM"), "LSTM"),
        ("modules.json", "/1/type", json!("custom.Pooling"), "custom.Pooling"),
        ("modules.json", "/0/path", json!("0_Transformer"), "0_Transformer"),
        ("modules.json", "/1/path", json!("../other"), "plain name"),
        ("modules.json", "/1/path", json!("absent"), "absent/config.json"),
        ("1_Pooling/config.json", "/pooling_mode", json!("median"), "median"),
        ("2_Dense/config.json", "/in_features", json!(32), "it is given 192"),
        ("2_Dense/config.json", "/activation_function", json!("torch.nn.Mish"), "Mish"),
        ("4_Dense/config.json", "/bias", json!(true), "4_Dense.linear.bias"),
        (own, "/max_seq_length", json!(2), "cut at 2 tokens"),
        (own, "/tokenizer_args", json!({ "model_max_length": 8 }), "tokenizer_args"),
        (own, "/transformer_task", json!("fill-mask"), "fill-mask"),
        (whole, "/model_type", json!("SparseEncoder"), "SparseEncoder"),
        (whole, "/default_prompt_name", json!("passage"), "\"passage\""),
        (whole, "/truncate_dim", json!(0), "truncate_dim"),
        ("tokenizer_config.json", "/truncation_side", json!("left"), "truncation_side"),
    ] {
        assert_refused("dense", file, pointer, value, cause);
    }
}

#[test]
fn a_tokenizer_that_is_not_supported() {
    for (model, pointer, value, cause) in [
        ("bert", "/model/type", json!("WordLevel"), "WordLevel"),
        ("bert", "/model/unk_token", json!("[NONE]"), "unknown text"),
        ("bert", "/normalizer", json!({ "type": "NFKD" }), "NFKD"),
        ("bert", "/pre_tokenizer", json!({ "type": "Digits" }), "Digits"),
        ("bert", "/post_processor", json!(null), "around a text"),
        ("bert", "/post_processor/cls", json!(["[CLS]", u32::MAX]), "know only"),
        ("xlmr", "/model/byte_fallback", json!(true), "byte_fallback"),
        ("xlmr", "/normalizer/normalizers/0/precompiled_charsmap", json!("AAAA"), "charsmap"),
    ] {
        assert_refused(model, "tokenizer.json", pointer, value, cause);
    }
}
