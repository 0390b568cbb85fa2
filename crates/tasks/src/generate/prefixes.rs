//! The caches of earlier conversations, which later prompts start from.

use sotto_text::Token;

/// Each takes at least a page, however much it shares with the others.
const MOST_ENTRIES: usize = 32;

struct Entry<Cache> {
    /// What `cache` holds: a prompt, then its reply.
    tokens: Vec<Token>,
    prompt: usize,
    cache: Cache,
}

/// From the least recently used to the most.
pub struct Prefixes<Cache>(Vec<Entry<Cache>>);

pub fn shared(a: &[Token], b: &[Token]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl<Cache> Prefixes<Cache> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// The cache that has the longest start of `tokens`, and that start's length.
    pub fn find(&self, tokens: &[Token]) -> Option<(&Cache, usize)> {
        let all = self.0.iter().map(|entry| (&entry.cache, shared(&entry.tokens, tokens)));
        all.max_by_key(|&(_, length)| length)
    }

    /// Forgets the conversations that `prompt` goes on from, or asks again. Whatever is useful of
    /// them comes back with its own.
    pub fn supersede(&mut self, prompt: &[Token]) {
        self.0.retain(|entry| shared(&entry.tokens, prompt) < entry.prompt);
    }

    /// Keeps a cache that holds `tokens`, of which the first `prompt` were given.
    pub fn keep(&mut self, tokens: Vec<Token>, prompt: usize, cache: Cache) {
        if !self.0.iter().any(|entry| entry.tokens.starts_with(&tokens)) {
            self.0.push(Entry { prompt: prompt.min(tokens.len()), tokens, cache });
        }
        if self.0.len() > MOST_ENTRIES {
            self.forget_oldest();
        }
    }

    /// Returns false if there is none.
    pub fn forget_oldest(&mut self) -> bool {
        !self.0.is_empty() && self.0.drain(..1).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(prefixes: &mut Prefixes<char>, prompt: &[Token], reply: &[Token], name: char) {
        prefixes.supersede(prompt);
        prefixes.keep([prompt, reply].concat(), prompt.len(), name);
    }

    #[test]
    fn a_long_conversation_takes_one_entry_and_leaves_the_others() {
        let (mut prefixes, mut prompt) = (Prefixes::new(), vec![1, 2, 4]);
        turn(&mut prefixes, &[1, 2, 3], &[9], 'a');
        for token in 0..100 {
            // The reply comes back spelled with other tokens.
            turn(&mut prefixes, &prompt, &[7, 7], 'b');
            prompt.extend([8, token]);
        }
        assert_eq!(prefixes.find(&[1, 2, 3, 9, 5]), Some((&'a', 4)));
        assert_eq!(prefixes.find(&prompt), Some((&'b', prompt.len() - 2)));
        assert_eq!(prefixes.0.len(), 2);
    }

    #[test]
    fn the_oldest_goes_first() {
        let mut prefixes = Prefixes::new();
        (0..=MOST_ENTRIES as Token).for_each(|token| turn(&mut prefixes, &[token], &[0], 'a'));
        assert_eq!([0, 1].map(|token| prefixes.find(&[token]).unwrap().1), [0, 1]);
    }
}
