//! What is made of whisper.cpp's file, against what the checkpoint of the same model says.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sotto_formats::{Bundle, Strings};
use sotto_models::files::{open, outline};
use sotto_models::registry;
use sotto_models::whisper::{Config, openai};
use sotto_tasks::Task;
use sotto_text::Tokenizer;

use crate::fixtures::{checkpoint_in, downloaded, repository, run};

/// The file's bytes up to its tensors.
fn header_of(folder: &Path, name: &str) -> Vec<u8> {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let script = repository("tests/support/ggml.mjs").canonicalize().unwrap();
    run(Command::new("node").arg(script).arg(folder).arg("none").arg(&file));
    std::fs::read(file).unwrap()
}

fn json(model: &Bundle, name: &str) -> Value {
    serde_json::from_str(model.require_document(name).unwrap()).unwrap()
}

#[test]
fn the_settings_and_the_tokenizer_are_the_checkpoints() {
    for name in ["whisper-tiny", "whisper-tiny.en"] {
        let folder = downloaded("openai").join(name);
        let header = Cursor::new(header_of(&folder, name));
        let (ours, theirs) = (open(name, Box::new(header)).unwrap(), checkpoint_in(&folder));
        let config = json(&theirs, "config.json");
        for (key, value) in json(&ours, "config.json").as_object().unwrap() {
            assert_eq!(value, &config[key], "{key}");
        }

        let [made, given] = [&ours, &theirs].map(|model| json(model, "generation_config.json"));
        assert_eq!(made["begin_suppress_tokens"], given["begin_suppress_tokens"]);
        // The file lists no heads, so it gets those of OpenAI's model of its size.
        let heads = openai::alignment_heads(&Config::of(&ours).unwrap());
        assert_eq!(serde_json::json!(heads), given["alignment_heads"]);
        // Control tokens are never chosen, whether they are listed or not.
        let end = config["eos_token_id"].as_u64().unwrap();
        let [made, given] = [made, given].map(|generation| {
            let ids = generation["suppress_tokens"].as_array().unwrap().iter();
            BTreeSet::from_iter(ids.filter_map(Value::as_u64).filter(|&id| id < end))
        });
        assert_eq!(made, given);

        let tokens: &Strings = ours.metadata.require("sotto.ranked_tokens").unwrap();
        let ranked = Tokenizer::from_ranked(tokens.iter()).unwrap();
        let listed = theirs.require_document("tokenizer.json").unwrap();
        let listed = Tokenizer::from_json(listed.as_bytes()).unwrap();
        for control in ["endoftext", "en", "su", "transcribe", "startofprev", "notimestamps"] {
            let spelling = format!("<|{control}|>");
            assert_eq!(ranked.control(&spelling), Some(listed.control(&spelling).unwrap()));
        }
        assert!((0..end as u32).all(|token| ranked.bytes(token) == listed.bytes(token)));
        let manual = std::fs::read_to_string(repository("LICENSE-APACHE")).unwrap();
        for text in [&*manual, " Kubernetes, Grüße aus Köln! 今天天气很好 🙂 <|en|>"] {
            assert_eq!(ranked.encode(text).unwrap(), listed.encode(text).unwrap());
        }
    }
}

#[test]
fn a_header_that_is_under_way_is_told_from_a_damaged_one() {
    let header = header_of(&downloaded("openai/whisper-tiny"), "under-way");
    let outlined = |bytes: &[u8]| outline("m.bin", Cursor::new(bytes), None);
    for end in [0, 3, 4, 47, 1000, header.len() - 1] {
        assert!(outlined(&header[..end]).unwrap().is_none(), "{end}");
    }
    let check = |model: Bundle| registry::config(&model, Some(Task::Speech))?.check(&model);
    check(outlined(&header).unwrap().unwrap()).unwrap();

    let tokens = 56 + 4 * 80 * 201;
    for at in [4, 12, 20, 40, 48, 52, tokens, tokens + 4] {
        let mut bytes = header.clone();
        bytes[at..at + 4].fill(0xff);
        let refused = outlined(&bytes).map(|model| check(model.unwrap()));
        assert!(!matches!(refused, Ok(Ok(()))), "{at}");
    }
}

#[test]
fn a_tensors_header_cannot_claim_more_than_the_file_has() {
    let header = header_of(&downloaded("openai/whisper-tiny"), "claims");
    let opened = |fields: &[u32]| {
        let fields = Vec::from_iter(fields.iter().flat_map(|field| field.to_le_bytes()));
        open("m.bin", Box::new(Cursor::new([&header[..], &fields, b"a", &[0; 8]].concat())))
    };
    assert_eq!(opened(&[1, 1, 0, 2]).unwrap().weights.shape("model.a"), Some(&[2][..]));
    for (fields, cause) in [
        (&[1, 1, 0, 3][..], "cut short"),
        (&[5, 1, 0, 2], "5 dimensions"),
        (&[1, u32::MAX, 0, 2], "bytes in a name"),
        (&[1, 1, 10, 256], "Q2_K"),
        (&[1, 1, 8, 2], "blocks of 32"),
        (&[2, 1, 0, u32::MAX, u32::MAX], "too many values"),
    ] {
        let message = opened(fields).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
