//! Builds a tokenizer from a list of tokens alone, as tiktoken does.

use crate::added::AddedToken;
use crate::bpe::{Bpe, Ids, Merges, Options};
use crate::split::Split;
use crate::tokenizer::Pipeline;
use crate::vocabulary::{Alphabet, Kind, Vocabulary};
use crate::{Tokenizer, TokenizerError};

pub fn is_control(spelling: &str) -> bool {
    spelling.starts_with("<|") && spelling.ends_with("|>")
}

impl Tokenizer {
    /// GPT-2's pipeline, where a lower id merges first. Control tokens are spelled `<|so|>`.
    pub fn from_ranked<'a>(
        spellings: impl Iterator<Item = &'a str>,
    ) -> Result<Self, TokenizerError> {
        let kind = |spelling| if is_control(spelling) { Kind::Control } else { Kind::Text };
        let tokens = Vec::from_iter(spellings.map(|spelling| (spelling, kind(spelling))));
        let vocabulary = Vocabulary::new(Alphabet::Bytes, &tokens);
        let ids: Ids = vocabulary.iter().map(|(id, spelling, _)| (spelling, id)).collect();
        let bpe =
            Bpe::new(&vocabulary, &ids, Merges::from_ranks(&ids, |id| id), Options::default());
        let added = AddedToken::all_of(&vocabulary);
        let pipeline = Pipeline { splits: vec![Split::Gpt2], ..Pipeline::default() };
        Self::new(vocabulary, bpe, pipeline, added)
    }
}
