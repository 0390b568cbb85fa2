//! What OpenAI's own code knows of its models, and a published file may leave out.

use std::ops::Range;

use super::Config;

/// English-only checkpoints have one token fewer than this.
pub const SMALLEST_MULTILINGUAL: usize = 51_865;
const ENGLISH_END: usize = 50_256;
/// From 0 to 30 s, in steps of 20 ms.
const TIMESTAMPS: usize = 1501;
/// In the order of their tokens. Only large-v3 and its like have the last.
const LANGUAGES: &str = "\
    en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th \
    ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr \
    pa si km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt \
    haw ln ha ba jw su yue";
const BEFORE_LANGUAGES: [&str; 2] = ["endoftext", "startoftranscript"];
const AFTER_LANGUAGES: [&str; 6] =
    ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"];

/// The ids and spellings of the control tokens in a vocabulary of `size`, if it is one of OpenAI's.
pub fn control_tokens(size: usize) -> Option<(Range<usize>, impl Iterator<Item = String>)> {
    let first = ENGLISH_END + usize::from(size >= SMALLEST_MULTILINGUAL);
    let fixed = first + BEFORE_LANGUAGES.len() + AFTER_LANGUAGES.len() + TIMESTAMPS;
    let codes = LANGUAGES.split(' ').take(size.checked_sub(fixed).filter(|&count| count <= 100)?);
    let names = BEFORE_LANGUAGES.into_iter().chain(codes).chain(AFTER_LANGUAGES);
    Some((first..size - TIMESTAMPS, names.map(|name| format!("<|{name}|>"))))
}

/// Those of OpenAI's model of this size, which fine-tuning keeps. A large-v1 cannot be told from a
/// large-v2.
#[rustfmt::skip]
pub fn alignment_heads(config: &Config) -> &'static [(usize, usize)] {
    let is_multilingual = config.vocab_size >= SMALLEST_MULTILINGUAL;
    match (config.encoder_layers, config.decoder_layers, is_multilingual, config.num_mel_bins) {
        (4, 4, false, _) => &[(1, 0), (2, 0), (2, 5), (3, 0), (3, 1), (3, 2), (3, 3), (3, 4)],
        (4, 4, true, _) => &[(2, 2), (3, 0), (3, 2), (3, 3), (3, 4), (3, 5)],
        (6, 6, false, _) => &[(3, 3), (4, 7), (5, 1), (5, 5), (5, 7)],
        (6, 6, true, _) => &[(3, 1), (4, 2), (4, 3), (4, 7), (5, 1), (5, 2), (5, 4), (5, 6)],
        (12, 12, false, _) => &[
            (6, 6), (7, 0), (7, 3), (7, 8), (8, 2), (8, 5), (8, 7), (9, 0), (9, 4), (9, 8),
            (9, 10), (10, 0), (10, 1), (10, 2), (10, 3), (10, 6), (10, 11), (11, 2), (11, 4),
        ],
        (12, 12, true, _) => &[
            (5, 3), (5, 9), (8, 0), (8, 4), (8, 7), (8, 8), (9, 0), (9, 7), (9, 9), (10, 5),
        ],
        (24, 24, false, _) => &[
            (11, 4), (14, 1), (14, 12), (14, 14), (15, 4), (16, 0), (16, 4), (16, 9), (17, 12),
            (17, 14), (18, 7), (18, 10), (18, 15), (20, 0), (20, 3), (20, 9), (20, 14), (21, 12),
        ],
        (24, 24, true, _) => &[(13, 15), (15, 4), (15, 15), (16, 1), (20, 0), (23, 4)],
        (32, 32, true, 80) => &[
            (10, 12), (13, 17), (16, 11), (16, 12), (16, 13), (17, 15), (17, 16), (18, 4),
            (18, 11), (18, 19), (19, 11), (21, 2), (21, 3), (22, 3), (22, 9), (22, 12), (23, 5),
            (23, 7), (23, 13), (25, 5), (26, 1), (26, 12), (27, 15),
        ],
        (32, 32, true, 128) => &[
            (7, 0), (10, 17), (12, 18), (13, 12), (16, 1), (17, 14), (19, 11), (21, 4), (24, 1),
            (25, 6),
        ],
        (32, 4, true, 128) => &[(2, 4), (2, 11), (3, 3), (3, 6), (3, 11), (3, 14)],
        _ => &[],
    }
}
