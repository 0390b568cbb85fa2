//! Writes rules out as `restrict.wgsl` reads them.

use burn::backend::wgpu::CubeTensor;

use super::recorder::Launch;
use super::shaders::Shader;
use super::{Gpu, dims};
use crate::choice::{HISTORY, Pick, Restriction, Rule, Sampler, TokenSet};

const RULE_WORDS: usize = 14;
/// The tokens that one workgroup of `scan.wgsl` sums up, and the values that it makes of them.
const CHUNK: usize = 1024;
const SUMMARY: usize = 8;

fn list(rules: &[Rule], vocabulary: usize) -> Vec<u32> {
    let mut list = vec![0; RULE_WORDS * rules.len()];
    let words = |set: &TokenSet| Vec::from_iter(set.words().take(vocabulary.div_ceil(32)));
    for (row, Rule { restriction, pick }) in rules.iter().enumerate() {
        let mut point_to = |words: &[u32]| {
            list.extend(words);
            (list.len() - words.len()) as u32
        };
        let Restriction { allowed, penalty, timestamps } = restriction;
        let mut own = vec![allowed.as_ref().map_or(0, |allowed| point_to(&words(allowed)))];
        own.extend(
            penalty.as_ref().map_or([0; 2], |it| [point_to(&words(&it.seen)), it.factor.to_bits()]),
        );
        own.extend(timestamps.as_ref().map_or([0, 0, vocabulary as u32, 0, 0], |it| {
            let latest_start = it.latest_start.min(vocabulary as u32);
            [point_to(&it.chosen), it.chosen.len() as u32, it.first, it.end, latest_start]
        }));
        match *pick {
            Pick::Best(count) => own.extend([0, count as u32]),
            Pick::Sample { sampler: Sampler { temperature, top_k, top_p, min_p }, draw } => {
                own.extend([1, temperature.to_bits(), top_k as u32]);
                own.extend([top_p, min_p.min(1.0), draw].map(f32::to_bits));
            }
            Pick::Given(ref tokens) => own.extend([2, tokens.len() as u32, point_to(tokens)]),
        }
        list[RULE_WORDS * row..][..own.len()].copy_from_slice(&own);
    }
    list
}

impl Gpu {
    pub(super) fn choose(
        &mut self,
        logits: &CubeTensor,
        rules: &[Rule],
        earlier: Option<&CubeTensor>,
        pending: usize,
    ) -> (CubeTensor, CubeTensor) {
        let ([rows, vocabulary], pairs) = (dims(logits), Rule::most_picks(rules));
        let (picks, history) =
            (self.memory.scratch(rows, 2 * pairs), self.memory.scratch(rows, HISTORY));
        let (chunks, list) = (vocabulary.div_ceil(CHUNK), list(rules, vocabulary));
        let summaries = self.memory.scratch(rows, chunks * SUMMARY);
        let buffers = self.memory.buffers([
            Some(logits),
            earlier,
            Some(&summaries),
            Some(&picks),
            Some(&history),
        ]);
        for (shader, groups, buffers) in
            [(Shader::Scan, rows * chunks, &buffers[..3]), (Shader::Choose, rows, &buffers)]
        {
            let arguments = &[vocabulary, pending, pairs];
            self.recorder.launch(Launch {
                shader,
                groups,
                arguments,
                list: &list,
                buffers,
                multiplications: 0,
            });
        }
        (picks, history)
    }
}
