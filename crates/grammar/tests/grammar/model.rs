//! A made-up byte-level vocabulary, and models that write with it.

use std::sync::LazyLock;

use serde_json::Value;
use sotto_grammar::{Constraint, Vocabulary};

/// Tokens 0 to 255 are the bytes.
pub const CONTROL: u32 = 256;
/// The second has bytes, which must never count as text.
pub const ENDS: [u32; 2] = [257, 258];

const PIECES: &str = "{\"|\":|\": |\",|\", \"|\"}|\"]|},|}]|[{|]}| \"| {|  |\n |true|false|null|name|\
                      the|00|12|.5|-1|e9|\\n|\\\"|\\u|é|中|😀|a|<end>x";
const PART_CHARACTERS: [&[u8]; 4] = [b"\xF0\x9F", b"\x98\x80", b"\xE4\xB8", b"\xAD\""];

pub static TOKENS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let bytes = (0..=255).map(|byte| vec![byte]);
    let specials = [vec![], vec![], b"<end>".to_vec()];
    let pieces = PIECES.split('|').map(str::as_bytes).chain(PART_CHARACTERS).map(Vec::from);
    bytes.chain(specials).chain(pieces).collect()
});

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let lengths = Vec::from_iter(TOKENS.iter().map(|token| token.len() as u32));
    Vocabulary::new(&TOKENS.concat(), &lengths, &ENDS).unwrap()
});

pub fn constrain(schema: &Value) -> Constraint {
    VOCABULARY.constrain(&schema.to_string()).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

pub fn allowed(constraint: &mut Constraint) -> Vec<u32> {
    let mask = constraint.allowed().unwrap();
    assert_eq!(mask.len(), TOKENS.len().div_ceil(32));
    (0..mask.len() as u32 * 32).filter(|t| mask[*t as usize / 32] >> (t % 32) & 1 == 1).collect()
}

/// Whether `text` can be a whole reply.
pub fn takes(schema: &Value, text: &str) -> bool {
    let mut constraint = constrain(schema);
    text.bytes().map(u32::from).chain([ENDS[0]]).all(|token| constraint.accept(token).is_ok())
}

/// A random reply, which leans to the tokens that close something.
pub fn walk(schema: &Value, random: &mut fastrand::Rng) -> String {
    let mut constraint = constrain(schema);
    let mut text = vec![];
    for _ in 0..5_000 {
        let mut tokens = allowed(&mut constraint);
        assert!(!tokens.contains(&CONTROL));
        assert_eq!(tokens.contains(&ENDS[0]), tokens.contains(&ENDS[1]));
        assert_eq!(constraint.is_complete(), tokens == ENDS);
        let closes = |token: &u32| TOKENS[*token as usize].iter().any(|b| b"\"]},@".contains(b));
        if random.u8(..4) == 0 && tokens.iter().any(closes) {
            tokens.retain(closes);
        }
        let token = random.choice(tokens).unwrap();
        constraint.accept(token).unwrap();
        if ENDS.contains(&token) {
            return String::from_utf8(text).unwrap();
        }
        text.extend(&TOKENS[token as usize]);
    }
    panic!("{schema} did not finish: {}", String::from_utf8_lossy(&text));
}
