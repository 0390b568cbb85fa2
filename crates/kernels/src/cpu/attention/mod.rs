//! Attention over paged keys and values. Only a band of queries' scores exists at a time.

mod float;
mod integer;

use std::ops::Range;

use burn::backend::flex::FlexTensor;
use bytemuck::{cast_slice, cast_slice_mut};
use wide::f32x4;

use super::gemm::Strided;
use super::matmul::Sums;
use super::output::{self, Cell, OutputBuffer};
use super::threads::{self, Parts};
use crate::kv::{Attending, HeadShape, PAGE, PageLayout};
use crate::matrix::{GROUP, Precision};

/// Queries that pass over a page while it is in the first-level cache.
const BAND: usize = 16;
/// Fewer rows than this are stored sooner than they could be shared out.
const SHARED_ROWS: usize = 8;
const _: () = assert!(PAGE == GROUP, "a page's scores are one group of sums");

/// One head of one sequence's keys and values.
struct Head<'a> {
    store: &'a [f32],
    shape: HeadShape,
    index: usize,
    pages: &'a [u32],
}

impl Head<'_> {
    /// This head's part of a page, of which each head has `words`.
    #[inline(always)]
    fn part(&self, page: u32, words: usize) -> &[f32] {
        &self.store[(page as usize * self.shape.heads + self.index) * words..][..words]
    }
}

/// The kernels of one precision of pages.
#[derive(Clone, Copy)]
struct Kernels {
    /// The size of one head's part of a page.
    words: fn(HeadShape) -> usize,
    /// Writes a key and a value at a position of such a part.
    store: fn(&[f32], &[f32], usize, &mut [f32], HeadShape),
    /// The vectors of scratch space that `score` needs for each query.
    query_vectors: fn(HeadShape) -> usize,
    score: Score,
    mix: Mix,
}

/// Writes each query's unscaled scores, a page after another.
type Score = fn(&Head, &[&[f32]], &mut [f32x4], &mut [Sums]);

/// From rows of scores and the largest of each, adds the weighted values to rows of sums, and gives
/// each row's total weight.
type Mix = fn(&Head, &mut [Sums], &[f32x4], &mut [f32x4]) -> [f32; BAND];

impl Kernels {
    fn new(precision: Precision) -> Self {
        if precision == Precision::Q8 { integer::kernels() } else { float::KERNELS }
    }
}

/// Some queries that share a head of keys. They are numbered by row, then by their place in the row.
struct Item<'a> {
    sequence: &'a Attending<'a>,
    first_row: usize,
    head: usize,
    queries: Range<usize>,
}

struct Scratch {
    queries: Vec<f32x4>,
    scores: Vec<Sums>,
    mixed: Vec<f32x4>,
}

pub fn page_words(PageLayout { shape, precision }: PageLayout) -> usize {
    shape.heads * (Kernels::new(precision).words)(shape)
}

#[allow(unsafe_code)]
pub fn store_kv(store: &mut [f32], layout: PageLayout, x: Strided, slots: &[u32]) {
    let (shape, kernels, store) = (layout.shape, Kernels::new(layout.precision), Parts::new(store));
    let (words, first_key) = ((kernels.words)(shape), x.stride - 2 * shape.columns());
    let together = if slots.len() < SHARED_ROWS { shape.heads } else { 1 };
    threads::spread(shape.heads / together, <()>::default, |item, ()| {
        for head in item * together..(item + 1) * together {
            for (row, &slot) in x.values.chunks_exact(x.stride).zip(slots) {
                let own = |first: usize| &row[first + head * shape.width..][..shape.width];
                let (key, value) = (own(first_key), own(first_key + shape.columns()));
                let (page, position) = (slot as usize / PAGE, slot as usize % PAGE);
                // SAFETY: no other item has this head.
                let part = unsafe { store.part((page * shape.heads + head) * words, words) };
                (kernels.store)(key, value, position, part, shape);
            }
        }
    });
}

#[allow(unsafe_code)]
pub fn attend(
    x: Strided,
    store: &[f32],
    layout: PageLayout,
    sequences: &[Attending],
) -> FlexTensor {
    let (shape, kernels) = (layout.shape, Kernels::new(layout.precision));
    let bands = |sequence: &Attending| (sequence.rows * shape.group).div_ceil(BAND);
    let mut items = Vec::with_capacity(shape.heads * sequences.iter().map(bands).sum::<usize>());
    let mut first_row = 0;
    for sequence in sequences {
        let all = sequence.rows * shape.group;
        for head in 0..shape.heads {
            let bands = (0..all).step_by(BAND).map(|first| first..all.min(first + BAND));
            items.extend(bands.map(|queries| Item { sequence, first_row, head, queries }));
        }
        first_row += sequence.rows;
    }
    let band = items.iter().map(|item| item.queries.len()).max().unwrap_or(0);
    let pages = sequences.iter().map(|sequence| sequence.keys.div_ceil(PAGE)).max().unwrap_or(0);
    let scratch = || Scratch {
        queries: bytemuck::zeroed_vec(band * (kernels.query_vectors)(shape)),
        scores: bytemuck::zeroed_vec(band * pages),
        mixed: bytemuck::zeroed_vec(band * shape.padded_width() / 4),
    };
    let fill = |out: OutputBuffer| {
        threads::spread(items.len(), scratch, |item, scratch| {
            items[item].attend(x, (store, shape, kernels), scratch, &out);
        });
    };
    // SAFETY: the items cover every head of queries of every row.
    unsafe { output::by_cells(first_row, shape.query_columns(), fill) }
}

impl Item<'_> {
    #[allow(unsafe_code)]
    fn attend(
        &self,
        x: Strided,
        (store, shape, kernels): (&[f32], HeadShape, Kernels),
        Scratch { queries: scratch, scores, mixed }: &mut Scratch,
        out: &OutputBuffer,
    ) {
        let visible = |query: usize| self.sequence.visible(query / shape.group);
        let place = |query: usize| {
            let column = (self.head * shape.group + query % shape.group) * shape.width;
            (self.first_row + query / shape.group, column)
        };
        let (count, mut queries) = (self.queries.len(), [&[][..]; BAND]);
        for (values, (row, column)) in queries.iter_mut().zip(self.queries.clone().map(place)) {
            *values = &x.from(row, column).values[..shape.width];
        }
        let pages = &self.sequence.pages[..visible(self.queries.end - 1).div_ceil(PAGE)];
        let head = Head { store, shape, index: self.head, pages };
        let scores = &mut scores[..count * pages.len()];
        (kernels.score)(&head, &queries[..count], scratch, scores);

        let mut largest = [f32x4::ZERO; BAND];
        for (index, scores) in scores.chunks_exact_mut(pages.len()).enumerate() {
            largest[index] = largest_visible(scores, visible(self.queries.start + index));
        }
        mixed.fill(f32x4::ZERO);
        let totals = (kernels.mix)(&head, scores, &largest[..count], mixed);
        let mixed = cast_slice::<_, f32>(mixed).chunks_exact(shape.padded_width());
        for (((row, column), mixed), total) in
            self.queries.clone().map(place).zip(mixed).zip(totals)
        {
            // SAFETY: no other item has this query.
            let (out, inverse) = (unsafe { out.run(row, column, shape.width) }, 1.0 / total);
            out.iter_mut().zip(mixed).for_each(|(out, value)| *out = Cell::new(value * inverse));
        }
    }
}

/// One head's scaled scores, unmasked.
pub fn scores(
    x: Strided,
    store: &[f32],
    PageLayout { shape, precision }: PageLayout,
    index: usize,
    Attending { rows, pages, keys, .. }: Attending,
) -> FlexTensor {
    let (kernels, head) =
        (Kernels::new(precision), Head { store, shape, index: index / shape.group, pages });
    let query = |row| &x.from(row, index * shape.width).values[..shape.width];
    let mut scratch = bytemuck::zeroed_vec(rows * (kernels.query_vectors)(shape));
    let mut scores = bytemuck::zeroed_vec(rows * pages.len());
    (kernels.score)(&head, &Vec::from_iter((0..rows).map(query)), &mut scratch, &mut scores);
    output::by_rows(rows, keys, |row, out| {
        let scores = cast_slice::<_, f32>(&scores[row * pages.len()..]);
        out.iter_mut().zip(scores).for_each(|(out, score)| *out = score * shape.scale());
    })
}

/// Hides the scores past `visible`, and returns the largest of the rest in every lane.
fn largest_visible(scores: &mut [Sums], visible: usize) -> f32x4 {
    cast_slice_mut::<_, f32>(scores)[visible..].fill(f32::NEG_INFINITY);
    let mut largest = [f32x4::splat(f32::NEG_INFINITY); 4];
    for scores in scores.iter() {
        largest =
            std::array::from_fn(|at| largest[at].fast_max(scores[at].fast_max(scores[4 + at])));
    }
    let [a, b, c, d] = largest;
    f32x4::splat(a.fast_max(b).fast_max(c.fast_max(d)).reduce_max())
}
