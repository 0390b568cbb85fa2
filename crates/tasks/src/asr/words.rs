//! Grouping tokens into words, in scripts with spaces and without.

use std::ops::Range;

use sotto_text::whole_characters;

/// A word, by the indices of its tokens.
#[derive(Debug, PartialEq)]
pub struct Grouped {
    pub text: String,
    pub tokens: Range<usize>,
    /// Where its letters end. Punctuation after them takes up the pause, not the word's time.
    pub spoken_end: usize,
    /// It could not start a word after other text.
    pub continues: bool,
}

impl Grouped {
    fn is_opening_mark(&self) -> bool {
        !self.continues && !has_letters(&self.text)
    }
}

/// Groups tokens, given as their bytes. No character is split, and half of one is dropped.
pub fn group(tokens: impl IntoIterator<Item = Vec<u8>>) -> Vec<Grouped> {
    let (mut words, mut pending, mut start) = (Vec::<Grouped>::new(), Vec::new(), 0);
    let mut tokens = tokens.into_iter().zip(1..).peekable();
    while let Some((bytes, end)) = tokens.next() {
        pending.extend(bytes);
        let unfinished = str::from_utf8(&pending).is_err_and(|error| error.error_len().is_none());
        if unfinished && tokens.peek().is_some() {
            continue;
        }
        let text = whole_characters(&pending).replace(char::REPLACEMENT_CHARACTER, "");
        let spoken = has_letters(&text);
        match words.last_mut() {
            Some(word) if word.is_opening_mark() || !starts_word(&word.text, &text) => {
                word.text += &text;
                word.tokens.end = end;
                word.spoken_end = if spoken { end } else { word.spoken_end };
            }
            _ => {
                let continues = words.is_empty() && !starts_word("", &text);
                words.push(Grouped { text, tokens: start..end, spoken_end: end, continues });
            }
        }
        (pending, start) = (Vec::new(), end);
    }
    words.retain(|word| !word.text.trim().is_empty());
    words
}

pub fn has_letters(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

fn starts_word(before: &str, text: &str) -> bool {
    let Some(first) = text.chars().next() else { return false };
    if first.is_whitespace() {
        // French sets some closing marks off with a space.
        return has_letters(text) || !text.trim_start().starts_with(['?', '!', ':', ';', '»', '.']);
    }
    let after_unspaced = before.chars().next_back().is_some_and(is_unspaced);
    "「『（《“".contains(first)
        || (first.is_alphanumeric()
            && !is_dependent(first)
            && (is_unspaced(first) || after_unspaced))
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and their punctuation.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3000}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ff9f}'
        | '\u{20000}'..='\u{3ffff}')
}

/// Vowel signs and the like, which are written on or after the letter that they belong to.
fn is_dependent(c: char) -> bool {
    matches!(c, '\u{e30}'..='\u{e3a}' | '\u{e47}'..='\u{e4e}' | '\u{eb0}'..='\u{ebc}'
        | '\u{ec8}'..='\u{ece}' | '\u{f71}'..='\u{fbc}' | '\u{102b}'..='\u{103e}'
        | '\u{17b4}'..='\u{17d3}')
        || "ーゃゅょャュョァィゥェォ々".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts<T: AsRef<[u8]>>(tokens: impl IntoIterator<Item = T>) -> Vec<String> {
        let words = group(tokens.into_iter().map(|token| token.as_ref().to_vec()));
        words.into_iter().map(|word| word.text).collect()
    }

    #[test]
    fn punctuation_stays_with_its_word() {
        let tokens = [" \"", "Walk", "ing", ",", "\"", " it", "'s", " 3", ".", "5", " ?"];
        assert_eq!(texts(tokens), [" \"Walking,\"", " it's", " 3.5 ?"]);
        let first = &group(tokens.map(|token| token.as_bytes().to_vec()))[0];
        assert_eq!((first.tokens.clone(), first.spoken_end, first.continues), (0..5, 3, false));
    }

    #[test]
    fn a_script_without_spaces_is_split_between_tokens() {
        let tokens = ["我们", "用", "Wi", "Fi", "。", "「", "コ", "ー", "ヒ", "ー", "」"];
        assert_eq!(texts(tokens), ["我们", "用", "WiFi。", "「コー", "ヒー」"]);
    }

    #[test]
    fn characters_stay_whole_wherever_tokens_split_them() {
        let text = "你好 wörld 🙂 สวัสดี";
        for size in 1..6 {
            assert_eq!(texts(text.as_bytes().chunks(size)).concat(), text);
        }
        assert_eq!(texts([&"你好".as_bytes()[..5]]), ["你"]);
    }
}
