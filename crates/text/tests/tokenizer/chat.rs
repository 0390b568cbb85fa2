use serde_json::Value;
use sotto_template::{Message, Template};
use sotto_text::{Token, Tokenizer};

use crate::family::{self, Chat, Expected};
use crate::ids::decode;

fn encode(tokenizer: &Tokenizer, expected: &Expected, source: &str, chat: &Chat) -> Vec<Token> {
    let template = Template::new(source, Some(&expected.bos), Some(&expected.eos)).unwrap();
    let escaped: Vec<_> =
        chat.iter().map(|(role, text)| (role, tokenizer.escape_special_tokens(text))).collect();
    let messages: Vec<_> =
        escaped.iter().map(|(role, content)| Message { role, content }).collect();
    tokenizer.encode_chat(&template.render(&messages, true).unwrap()).unwrap()
}

#[test]
fn smollm2_with_its_own_template() {
    let (tokenizer, expected) = family::load("smollm2");
    let config: Value = serde_json::from_slice(&family::smollm2("tokenizer_config.json")).unwrap();
    let source = config["chat_template"].as_str().unwrap();
    let tokens = expected.chats.iter().map(|chat| encode(&tokenizer, &expected, source, chat));
    assert_eq!(tokens.collect::<Vec<_>>(), expected.own_template);
}

#[test]
fn ordinary_messages() {
    for (name, tokenizer, expected) in family::all() {
        for (source, tokens) in &expected.templates {
            for (chat, tokens) in expected.chats.iter().zip(tokens) {
                let found = encode(&tokenizer, &expected, source, chat);
                assert_eq!(&found, tokens, "{name}: {chat:?} in {source}");
            }
        }
    }
}

#[test]
fn control_tokens_in_messages_stay_text() {
    for (name, tokenizer, expected) in family::all() {
        for (source, chat, tokens) in &expected.forgeries {
            let found = encode(&tokenizer, &expected, source, chat);
            assert_eq!(&found, tokens, "{name}: {chat:?} in {source}");
        }
    }
}

/// Messages of pieces of a control token, escaped or not, between a template's pieces of it.
#[test]
fn no_message_makes_or_breaks_a_control_token() {
    let (tokenizer, _) = family::load("qwen");
    let (control, mut rng) = ("<|im_end|>", fastrand::Rng::with_seed(1));
    let end = tokenizer.control(control).unwrap();
    for _ in 0..5000 {
        let mut cuts = [0; 3].map(|_| rng.usize(..=control.len()));
        cuts.sort();
        let [a, b, c] = cuts;
        let pieces = [&control[..a], &control[a..b], &control[b..c], &control[c..]];
        let (mut rendered, mut text, mut has_message) = (String::new(), String::new(), false);
        for piece in pieces {
            if rng.bool() {
                (rendered, text) = (rendered + piece, text + piece);
                continue;
            }
            has_message |= !piece.is_empty();
            let extras = ["", "", "", control, "<b>", "\u{10003c}", "\u{10d800}", "\u{10dbc0}"];
            let [before, after] = [0; 2].map(|_| rng.choice(extras).unwrap());
            let message = [before, piece, after].concat();
            (rendered, text) =
                (rendered + &tokenizer.escape_special_tokens(&message), text + &message);
        }
        if has_message {
            let tokens = tokenizer.encode_chat(&format!("{control}{rendered}{control}")).unwrap();
            assert_eq!([tokens[0], tokens[tokens.len() - 1]], [end; 2], "{rendered:?}");
            // A control token has no bytes, so a forged one would leave a gap.
            assert_eq!(decode(&tokenizer, &tokens), text, "{rendered:?}");
        }
    }
}
