//! A vocabulary as a prompt. That mends more than its bonus does, but puts its words in unrelated speech.
//! So a window is decoded again with one only where the first text gives a reason.

use sotto_tasks::asr::{ContextGraph, Ending, Hypothesis, Word, near_misses};

/// Text is on a vocabulary's topic if it has this many of its phrases, and one for every so many words.
const ON_TOPIC: (usize, usize) = (2, 8);
/// How much less likely the second text may be, in nats.
const SLACK: f32 = 1.0;
/// In bytes. A longer list would not fit in the prompt.
const LONGEST_LIST: usize = 700;

pub struct Listed {
    pub graph: ContextGraph,
    pub phrases: Vec<String>,
}

pub struct Prompt {
    pub text: String,
    /// It is the whole list, for a text that may be wrong anywhere.
    is_whole: bool,
}

impl Listed {
    /// The whole list for a final text that is on its topic, and else the phrases that were nearly spelled.
    pub fn prompt_after(&self, first: &Hypothesis, is_final: bool) -> Option<Prompt> {
        let (words, whole) = (words(first), self.phrases.join(", "));
        let is_on_topic = self.count_in(first) >= ON_TOPIC.0.max(words.len() / ON_TOPIC.1);
        if is_final && is_on_topic && whole.len() <= LONGEST_LIST {
            return Some(Prompt { text: whole + ".", is_whole: true });
        }
        // Without a label, the model takes a name for words that it has already written, and skips it.
        let misses = near_misses(&self.phrases, &words);
        let text = format!("Glossary: {}.", misses.join(", "));
        (!misses.is_empty()).then_some(Prompt { text, is_whole: false })
    }

    /// Whether the `second` text, after `prompt`, should replace the `first`. One that has skipped speech,
    /// or recites the list, differs in length.
    pub fn is_better(&self, prompt: &Prompt, second: &Hypothesis, first: &Hypothesis) -> bool {
        let [new, old] = [second, first].map(words);
        let likelihood = |words: &[&Word]| words.iter().map(|it| it.probability.ln()).sum::<f32>();
        let letters = |words: &[&Word]| words.iter().map(|it| it.letters().len()).sum::<usize>();
        second.ending == Ending::Complete
            && new.len().abs_diff(old.len()) <= 2 + old.len() / 4
            && (prompt.is_whole || new.len() >= old.len() || letters(&new) >= letters(&old))
            && self.count_in(second) > self.count_in(first)
            && likelihood(&new) >= likelihood(&old) - SLACK
    }

    fn count_in(&self, hypothesis: &Hypothesis) -> usize {
        self.graph.count_in(&String::from_iter(words(hypothesis).iter().map(|it| it.text.as_str())))
    }
}

fn words(hypothesis: &Hypothesis) -> Vec<&Word> {
    hypothesis.phrases.iter().flat_map(|phrase| &phrase.words).collect()
}
