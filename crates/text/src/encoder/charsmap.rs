//! SentencePiece's normalizer: a table of replacements, which a model carries as a double-array trie.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// Hugging Face looks a letter up together with its marks only if they have at most this many bytes.
const LONGEST_CLUSTER: usize = 5;
/// Unicode's longest has 33 bytes.
const LONGEST_REPLACEMENT: usize = 64;

pub struct Charsmap {
    /// A node has its byte in the low 8 bits, and whether a key ends there in the next. The rest
    /// leads to its children. Child 0 of a key's end holds a place in `replacements`.
    nodes: Vec<u32>,
    /// Each ends with a zero.
    replacements: String,
}

impl Charsmap {
    /// From the size of the trie in bytes, the trie and the replacements, all in base 64.
    pub fn read(encoded: &str) -> Option<Self> {
        let bytes = STANDARD.decode(encoded).ok()?;
        let (size, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
        let nodes = trie.as_chunks().0.iter().map(|&node| u32::from_le_bytes(node)).collect();
        let replacements = String::from_utf8(replacements.into()).ok()?;
        let is_modest = replacements.split('\0').all(|one| one.len() <= LONGEST_REPLACEMENT);
        is_modest.then_some(Self { nodes, replacements })
    }

    pub fn apply(&self, mut text: &str) -> String {
        let mut normal = String::with_capacity(text.len());
        while !text.is_empty() {
            let (cluster, rest) = text.split_at(cluster_length(text));
            match self.replacement(cluster).filter(|_| cluster.len() <= LONGEST_CLUSTER) {
                Some(whole) => normal.push_str(whole),
                None => {
                    let letters = cluster.split_inclusive(|_| true);
                    normal.extend(letters.map(|one| self.replacement(one).unwrap_or(one)));
                }
            }
            text = rest;
        }
        normal
    }

    /// That of the shortest key that `text` starts with.
    fn replacement(&self, text: &str) -> Option<&str> {
        let node = |at: u32| self.nodes.get(at as usize).copied();
        let children =
            |at: u32, node: u32| at ^ (node >> 10 << if node & 512 == 0 { 0 } else { 8 });
        let mut base = children(0, node(0)?);
        for byte in text.bytes().take_while(|&byte| byte != 0).map(u32::from) {
            let child = node(base ^ byte).filter(|child| child & 0x8000_00FF == byte)?;
            base = children(base ^ byte, child);
            if child & 256 != 0 {
                let place = node(base)? & 0x7FFF_FFFF;
                return self.replacements.get(place as usize..)?.split('\0').next();
            }
        }
        None
    }
}

/// Of the first character with whatever is drawn on it. Of Unicode's rules for graphemes, these are
/// the ones that matter to a cluster of five bytes.
fn cluster_length(text: &str) -> usize {
    if text.starts_with("\r\n") {
        return 2;
    }
    let is_alone = text.starts_with(|c: char| {
        c.is_control()
            || matches!(c, '\u{AD}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
            || matches!(c, '\u{2028}'..='\u{202E}')
    });
    let mut later = text.char_indices().skip(1);
    later.find(|&(_, c)| is_alone || !is_attached(c)).map_or(text.len(), |(at, _)| at)
}

fn is_attached(c: char) -> bool {
    let is_joiner = matches!(c, '\u{200C}' | '\u{200D}');
    let is_sound = matches!(c, '\u{E33}' | '\u{EB3}' | '\u{FF9E}' | '\u{FF9F}');
    let is_of_emoji = matches!(c, '\u{1F3FB}'..='\u{1F3FF}' | '\u{E0020}'..='\u{E007F}');
    let is_mark = !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark;
    is_joiner || is_sound || is_of_emoji || is_mark
}
