//! Encoding windows. Those that wait together share a pass, each with only its own rows.

use std::cell::RefCell;
use std::ops::Range;

use burn::tensor::{Device, Tensor};
use sotto_kernels::{PAGE, ops, upload};
use sotto_nn::{Halt, Host, Lane, PagePool, PassHost, Sequence, Size};

use super::{POSITION, Whisper};
use crate::network::Stretch;
use crate::time::Span;

/// Positions of padding that are encoded along with the audio, at least.
const MARGIN: usize = 32;
/// The positions of later audio that a position must have been encoded with, to be kept.
const FORESIGHT: usize = 50;
/// The kernels are fastest on a multiple of this many rows.
const ROW_STEP: usize = 4;
/// The most rows that the CPU takes through a layer together. Wasm memory never shrinks, and a whole
/// window's activations are half as large as whisper-tiny's weights.
const PART_ROWS: usize = 256;

/// One window of audio, as the decoder reads it.
#[derive(Clone)]
pub struct Encoded {
    /// The encoder's output at the positions that were computed in this window's pass, in parts.
    pub output: Vec<Tensor<2>>,
    pub(super) encoder: Sequence,
    pub(super) audio: Sequence,
    /// Positions that hold sound.
    pub(crate) sounding: usize,
}

impl Encoded {
    /// What the decoder reads of the pages that hold `span`, and of the padding.
    pub(crate) fn excerpt(&self, span: &Span) -> Sequence {
        let [start, end] = [span.start, span.end].map(|time| time as usize / POSITION);
        let (own, padding) = (start / PAGE..end.div_ceil(PAGE), self.sounding.div_ceil(PAGE));
        let pages = 0..self.audio.positions().div_ceil(PAGE);
        self.audio.select(pages.filter(|page| own.contains(page) || *page >= padding))
    }

    /// Frees what the decoder does not read. A window that `may_grow` keeps what a longer one needs.
    pub(crate) fn trim(&mut self, may_grow: bool) {
        self.output.clear();
        if !may_grow {
            self.encoder.truncate(0);
        }
    }
}

/// A window that waits for a pass.
pub struct Request {
    mel: Vec<f32>,
    /// The positions to compute. The others are those of `window`, which is its base so far.
    positions: Range<usize>,
    window: Encoded,
}

/// Rows that go through a layer together, with the index of each stretch's window.
struct Part {
    stretches: Vec<(usize, Stretch)>,
    x: Tensor<2>,
}

impl Whisper {
    /// Encodes at most [`Self::window`] samples.
    pub async fn encode(&self, samples: &[f32], host: &impl Host) -> Result<Encoded, Halt> {
        self.encode_over(self.padding.as_ref(), 0, samples, host).await
    }

    /// Encodes a window that starts with the audio of `earlier`. Positions in its first `settled`
    /// samples are kept as they were, if they were encoded with enough of what follows them.
    pub async fn encode_longer(
        &self,
        (earlier, settled): (&Encoded, usize),
        samples: &[f32],
        host: &impl Host,
    ) -> Result<Encoded, Halt> {
        if self.padding.is_none() || samples.len().div_ceil(POSITION) < earlier.sounding {
            return self.encode(samples, host).await;
        }
        let kept = (settled / POSITION).min(earlier.sounding.saturating_sub(FORESIGHT));
        self.encode_over(Some(earlier), kept / ROW_STEP * ROW_STEP, samples, host).await
    }

    /// Computes the positions from `first` to just after the sound. The others are `base`'s.
    async fn encode_over(
        &self,
        base: Option<&Encoded>,
        first: usize,
        samples: &[f32],
        host: &impl Host,
    ) -> Result<Encoded, Halt> {
        let (sounding, all) = (samples.len().div_ceil(POSITION), self.config.max_source_positions);
        // The padding's own speech must be replaced too.
        let end = self.padding.as_ref().map_or(all, |padding| {
            (sounding.max(padding.sounding) + MARGIN).next_multiple_of(ROW_STEP).min(all)
        });
        let (encoder, audio) = match base {
            Some(base) => (base.encoder.clone(), base.audio.clone()),
            None => (self.encoder_cache.borrow().sequence(), self.audio_cache.borrow().sequence()),
        };
        host.turn().await?;
        let request = Request {
            mel: self.mel.compute(samples, 2 * end),
            positions: first..end,
            window: Encoded { output: Vec::new(), encoder, audio, sounding },
        };
        // Windows that are being decoded wait for this one, or they would end before it could join.
        let _seat = (host.lane() == Lane::Ordinary).then(|| self.steps[Lane::Ordinary].seat());
        let size = Size { sequences: 1, rows: end - first };
        let run = async |requests, host: &PassHost<_>| self.encode_all(requests, host).await;
        self.encodings[host.lane()].submit(request, size, host, run).await
    }

    async fn encode_all(
        &self,
        mut requests: Vec<Request>,
        host: &impl Host,
    ) -> Result<Vec<Encoded>, Halt> {
        self.passes.count(requests.len());
        let mut parts = self.embed(&mut requests, host).await?;

        let slots = place(&self.encoder_cache, &mut requests, |window| &mut window.encoder);
        for (index, layer) in self.encoder.layers.iter().enumerate() {
            let store = index % self.encoder_cache.borrow().layers.len();
            let projected = Vec::from_iter(parts.iter().map(|part| layer.project(&part.x)));
            for (qkv, slots) in with_slots(&projected, &slots) {
                ops::store_kv(&mut self.encoder_cache.borrow_mut().layers[store], qkv, slots);
            }
            for (Part { stretches, x }, qkv) in parts.iter_mut().zip(projected) {
                host.turn().await?;
                let seen = stretches.iter().map(|(window, stretch)| {
                    requests[*window].window.encoder.seen_by(stretch.positions.len())
                });
                let cache = &self.encoder_cache.borrow().layers[store];
                *x = layer.forward(x, &qkv, (&Vec::from_iter(seen), cache));
            }
        }
        let norm = |part: Part| self.encoder.layer_norm.forward(&part.x);
        let output = Vec::from_iter(parts.into_iter().map(norm));

        let slots = place(&self.audio_cache, &mut requests, |window| &mut window.audio);
        for (part, slots) in with_slots(&output, &slots) {
            host.turn().await?;
            let stores = &mut self.audio_cache.borrow_mut().layers;
            for (layer, store) in self.decoder.layers.iter().zip(stores) {
                ops::store_kv(store, &layer.project_audio(part), slots);
            }
        }
        let finish = |request: Request| Encoded { output: output.clone(), ..request.window };
        Ok(requests.into_iter().map(finish).collect())
    }

    /// The first layer's input for all the requests' rows, in parts of about equal size.
    async fn embed(&self, requests: &mut [Request], host: &impl Host) -> Result<Vec<Part>, Halt> {
        let total: usize = requests.iter().map(|request| request.positions.len()).sum();
        let count = if self.device == Device::flex() { total.div_ceil(PART_ROWS) } else { 1 };
        let (size, bins) =
            (total.div_ceil(count).next_multiple_of(ROW_STEP), self.config.num_mel_bins);
        let (mut mel, mut cuts, mut rows) = (Vec::new(), vec![Vec::new(); count], 0);
        for (window, request) in requests.iter_mut().enumerate() {
            let first_frame = mel.len() / bins;
            mel.extend(std::mem::take(&mut request.mel));
            let Range { mut start, end } = request.positions;
            while start < end {
                let length = (end - start).min(size - rows % size);
                let (frames, positions) = (first_frame..mel.len() / bins, start..start + length);
                cuts[rows / size].push((window, Stretch { frames, positions }));
                (start, rows) = (start + length, rows + length);
            }
        }
        let (mel, mut parts) = (upload(mel, bins, &self.device), Vec::new());
        for stretches in cuts.into_iter().filter(|stretches| !stretches.is_empty()) {
            let x = self.encoder.embed(&mel, stretches.iter().map(|(_, stretch)| stretch));
            parts.push(Part { stretches, x });
            host.turn().await?;
        }
        Ok(parts)
    }
}

/// Gives each request pages of its own for its positions. Returns the slot of each row.
fn place(
    pool: &RefCell<PagePool>,
    requests: &mut [Request],
    cache: impl Fn(&mut Encoded) -> &mut Sequence,
) -> Vec<u32> {
    let write = |request: &mut Request| {
        pool.borrow_mut().write(cache(&mut request.window), request.positions.clone())
    };
    requests.iter_mut().flat_map(write).collect()
}

/// Each of `parts` with the slots of its rows.
fn with_slots<'a>(
    parts: &'a [Tensor<2>],
    slots: &'a [u32],
) -> impl Iterator<Item = (&'a Tensor<2>, &'a [u32])> {
    parts.iter().zip(slots.chunks(parts[0].dims()[0]))
}
