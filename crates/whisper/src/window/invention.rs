//! Telling speech from the text that the model invents for music and noise.
//!
//! OpenAI's rule, a chance of no speech above 0.6 with a mean log-probability below -1, lets most
//! inventions through on short windows. The product of the two figures parts them better.

/// A text with more doubt than this is invented.
const DOUBT: f32 = 0.4;
/// It takes only this much when the text is a stock phrase, or the chance of no speech is high.
const STOCK_DOUBT: f32 = 0.2;
const LIKELY_SILENT: f32 = 0.6;
/// A loop is sure of itself, so it is judged by this chance of no speech alone.
const LOOP_SILENT: f32 = 0.3;
/// Doubt grows in proportion where a token has to stand for more seconds than this.
const SECONDS_A_TOKEN: f32 = 2.0;
/// What subtitles say over sound with no words in it, and so what the model has learned to.
const STOCK_PHRASES: [&str; 8] = [
    "you",
    "thankyou",
    "thanks",
    "thanksforwatching",
    "thankyouforwatching",
    "bye",
    "music",
    "ご視聴ありがとうございました",
];

pub struct Evidence {
    /// The model's chance that the window holds no speech.
    pub no_speech: f32,
    pub mean_log_probability: f32,
    pub looped: bool,
    pub text: String,
    pub tokens: usize,
    pub seconds: f32,
}

impl Evidence {
    pub fn is_invented(&self) -> bool {
        let sparseness = self.seconds / (SECONDS_A_TOKEN * self.tokens.max(1) as f32);
        let doubt = self.no_speech * -self.mean_log_probability * sparseness.max(1.0);
        let letters = self.text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let is_suspect = self.no_speech > LIKELY_SILENT || STOCK_PHRASES.contains(&&*letters);
        doubt > if is_suspect { STOCK_DOUBT } else { DOUBT }
            || (self.looped && self.no_speech > LOOP_SILENT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are whisper-tiny's, for real sounds.
    fn invented(text: &str, tokens: usize, seconds: f32, no_speech: f32, mean: f32) -> bool {
        let (text, looped) = (text.into(), tokens > 25);
        Evidence { no_speech, mean_log_probability: mean, looped, text, tokens, seconds }
            .is_invented()
    }

    #[test]
    fn text_for_music_and_noise_is_invented() {
        assert!(invented(" Thank you.", 3, 20.0, 0.13, -0.98));
        assert!(invented(" Thank you.", 3, 2.0, 0.40, -0.86));
        assert!(invented(" See you next time!", 5, 8.0, 0.85, -0.94));
        assert!(invented(" Mmmmmmmm", 28, 1.8, 0.35, -0.36));
    }

    #[test]
    fn single_words_and_unclear_speech_are_not() {
        assert!(!invented(" Thank you.", 3, 1.0, 0.32, -0.41));
        assert!(!invented(" No.", 2, 0.8, 0.50, -0.67));
        assert!(!invented(" Your Taurus for Gavu is now killing me.", 12, 3.4, 0.14, -1.19));
    }
}
