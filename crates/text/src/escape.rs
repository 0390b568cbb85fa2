//! Keeps a message from spelling a control token, through a template that sees only strings.
//!
//! The characters with which a message could start or end a control token are swapped for
//! stand-ins, which the tokenizer reads as those characters but never as part of a control token.
//! The rest is untouched, so a template trims, splits and searches as it would the message itself.
//!
//! A character's stand-in is its UTF-16 units, moved up to the private-use plane 16. A message's
//! own characters from that plane get stand-ins too, so none is ever misread.

const PLANE: u32 = 0x10_0000;

/// The most characters in a tag.
const LONGEST_TAG: usize = 64;

#[derive(Clone, Copy)]
pub struct Letter {
    pub char: char,
    pub is_escaped: bool,
}

impl Letter {
    pub fn open(char: char) -> Self {
        Self { char, is_escaped: false }
    }

    pub fn escaped(char: char) -> Self {
        Self { char, is_escaped: true }
    }
}

pub struct Escaper {
    controls: Vec<String>,
    /// The characters that control tokens start with, and those that they end with.
    openers: Vec<char>,
    closers: Vec<char>,
    /// No control token has an opener or a closer inside it, so none can overlap part of a tag.
    spares_tags: bool,
}

impl Escaper {
    pub fn new(controls: Vec<String>) -> Self {
        let distinct = |edge: fn(&String) -> Option<char>| {
            let mut edges: Vec<_> = controls.iter().filter_map(edge).collect();
            edges.sort_unstable();
            edges.dedup();
            edges
        };
        let (openers, closers) = (distinct(|s| s.chars().next()), distinct(|s| s.chars().last()));
        let spares_tags = controls.iter().all(|control| {
            control.chars().filter(|c| openers.contains(c)).count() == 1
                && control.chars().filter(|c| closers.contains(c)).count() == 1
        });
        Self { controls, openers, closers, spares_tags }
    }

    pub fn apply(&self, content: &str) -> String {
        // Such a message needs no edge of its own: a template might put it between `<|` and `|>`.
        let core = content.trim();
        let is_fragment = self.controls.iter().any(|control| control.contains(core));
        let fragment = content.find(|c: char| is_fragment && !c.is_whitespace());
        let (mut escaped, mut tag_end) = (String::with_capacity(content.len()), 0);
        for (at, c) in content.char_indices() {
            if let Some(tag) = self.harmless_tag(&content[at..]) {
                tag_end = at + tag.len();
            }
            if at >= tag_end && self.is_edge(c) || Some(at) == fragment || unit(c).is_some() {
                let mut units = [0; 2];
                let units = c.encode_utf16(&mut units).iter();
                escaped.extend(units.filter_map(|&unit| char::from_u32(PLANE + u32::from(unit))));
            } else {
                escaped.push(c);
            }
        }
        escaped
    }

    fn is_edge(&self, c: char) -> bool {
        self.openers.contains(&c) || self.closers.contains(&c)
    }

    /// The tag that the text starts with, such as the `</think>` that templates look for, unless
    /// dropping characters from it or changing their case could make it a control token.
    fn harmless_tag<'a>(&self, text: &'a str) -> Option<&'a str> {
        if !self.spares_tags || !text.starts_with(&self.openers[..]) {
            return None;
        }
        let mut later = text.char_indices().take(LONGEST_TAG).skip(1);
        let (at, last) = later.find(|&(_, c)| self.is_edge(c) || c == ' ')?;
        let tag = &text[..at + last.len_utf8()];
        let holds = |control: &String| {
            let mut rest = tag.chars();
            control.len() <= tag.len()
                && control.chars().all(|c| rest.any(|own| own.eq_ignore_ascii_case(&c)))
        };
        let is_closed = self.closers.contains(&last) && !self.openers.contains(&last);
        let is_tag = is_closed && !text.starts_with(&self.closers[..]);
        (is_tag && !self.controls.iter().any(holds)).then_some(tag)
    }
}

/// Reads stand-ins as the characters that they stand for.
pub fn unescape(text: &str) -> Vec<Letter> {
    let (mut letters, mut chars) = (Vec::new(), text.chars().peekable());
    loop {
        let units = std::iter::from_fn(|| chars.next_if(|&c| unit(c).is_some()).and_then(unit));
        let hidden = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
        letters.extend(hidden.map(Letter::escaped));
        let Some(c) = chars.next() else { return letters };
        letters.push(Letter::open(c));
    }
}

/// The UTF-16 unit that a stand-in carries.
fn unit(c: char) -> Option<u16> {
    u32::from(c).checked_sub(PLANE).map(|unit| unit as u16)
}
