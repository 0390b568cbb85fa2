//! Attention, and through it `store_kv`, `copy_page` and a store's growth.

use burn::tensor::Tensor;
use sotto_kernels::{
    Attending, HeadShape, KvStore, MAX_HEAD_WIDTH, Mask, PAGE, Precision, Rotary, ops, reference,
};

use super::{Bench, Grid, read};

/// What 8-bit pages may add to an error, when queries, keys and values lie between -2 and 2.
const Q8_SLACK: f32 = 0.07;
const PRECISIONS: [Precision; 3] = [Precision::F32, Precision::F16, Precision::Q8];

#[derive(Clone)]
pub struct Sequence {
    pub queries: Grid,
    keys: Grid,
    values: Grid,
    pages: Vec<u32>,
    pub mask: Mask,
}

impl Sequence {
    pub fn attending(&self) -> Attending<'_> {
        let (rows, keys) = (self.queries.rows(), self.keys.rows());
        Attending { rows, pages: &self.pages, keys, mask: self.mask }
    }

    /// Stores the positions from `first` on, in pieces, behind columns that are to be ignored.
    fn store(&self, bench: &mut Bench, store: &mut KvStore, mut first: usize) {
        let (length, columns) = (self.keys.rows(), self.keys.columns);
        while first < length {
            let (rows, ignored) = (bench.within(1..=length - first), bench.within(0..=columns));
            let x = Grid::from_fn(rows, ignored + 2 * columns, |row, column| {
                match column.checked_sub(ignored) {
                    None => f32::NAN,
                    Some(column) if column < columns => self.keys.at(first + row, column),
                    Some(column) => self.values.at(first + row, column - columns),
                }
            });
            let slot = |at: usize| self.pages[at / PAGE] * PAGE as u32 + (at % PAGE) as u32;
            let slots: Vec<_> = (first..first + rows).map(slot).collect();
            ops::store_kv(store, &x.on(&bench.device), &slots);
            first += rows;
        }
    }
}

/// Sequences of different lengths, in shuffled pages of one store.
pub struct Batch {
    shape: HeadShape,
    precision: Precision,
    pub store: KvStore,
    pub sequences: Vec<Sequence>,
}

impl Batch {
    pub fn random(bench: &mut Bench, precision: Precision) -> Self {
        // Wide heads and long sequences come in separate cases, which keeps each one small.
        let (widest, longest) = [(MAX_HEAD_WIDTH, 40), (64, 130), (12, 1500)][bench.within(0..=2)];
        let shape = HeadShape {
            heads: bench.size(3),
            group: bench.size(3),
            width: bench.head_width(1, widest),
        };
        Self::new(bench, shape, precision, longest, |bench, rows, columns| {
            storable(bench, precision, rows, columns)
        })
    }

    /// `draw` makes some rows and columns of queries or keys.
    fn new(
        bench: &mut Bench,
        shape: HeadShape,
        precision: Precision,
        longest: usize,
        draw: impl Fn(&mut Bench, usize, usize) -> Grid,
    ) -> Self {
        let lengths: Vec<_> = (0..bench.size(3)).map(|_| bench.size(longest)).collect();
        let pages = lengths.iter().map(|length| length.div_ceil(PAGE)).sum();
        let mut store = KvStore::new(shape, precision, pages, &bench.device);
        // Pages are reused, so what lies past a sequence's end is stale and not zero.
        let stale = bench.uniform(pages * PAGE, 2 * shape.columns(), 1e4).on(&bench.device);
        ops::store_kv(&mut store, &stale, &Vec::from_iter(0..(pages * PAGE) as u32));

        let mut free = Vec::from_iter(0..pages as u32);
        let mut windows = bench.random.clone();
        let sequence = |length: usize| {
            let causal = bench.random.bool();
            let rows = bench.size(if causal { length.min(36) } else { 36 });
            let mask = match windows.u32(1..2 * length as u32 + 9) as usize {
                _ if !causal => Mask::None,
                window if window < length + 9 => Mask::SlidingWindow(window),
                _ => Mask::Causal,
            };
            let take = |_| free.swap_remove(bench.within(0..=free.len() - 1));
            let sequence = Sequence {
                pages: (0..length.div_ceil(PAGE)).map(take).collect(),
                queries: draw(bench, rows, shape.query_columns()),
                keys: draw(bench, length, shape.columns()),
                values: storable(bench, precision, length, shape.columns()),
                mask,
            };
            sequence.store(bench, &mut store, 0);
            sequence
        };
        let sequences = lengths.into_iter().map(sequence).collect();
        Self { shape, precision, store, sequences }
    }

    /// The kernel's result for all sequences in one call.
    pub fn attend(&self, bench: &mut Bench) -> Tensor<2> {
        let x = queries(bench, &self.sequences);
        let sequences: Vec<_> = self.sequences.iter().map(Sequence::attending).collect();
        ops::attention(&x, &self.store, &sequences)
    }

    async fn check(&self, bench: &mut Bench) {
        let expected = self.sequences.iter().map(|one| {
            let [queries, keys, values] = [&one.queries, &one.keys, &one.values].map(Grid::plain);
            reference::attention(queries, keys, values, self.shape, one.mask)
        });
        let (actual, expected) = (self.attend(bench), Tensor::cat(expected.collect(), 0));
        self.assert_close(bench, actual, expected).await;
    }

    async fn assert_close(&self, bench: &mut Bench, actual: Tensor<2>, expected: Tensor<2>) {
        let slack = if self.precision == Precision::Q8 { Q8_SLACK } else { 0.0 };
        bench.assert_within(actual, expected.clone(), expected.full_like(slack)).await;
    }
}

/// Values between -2 and 2. For pages of f16, they are ones that it holds exactly.
fn storable(bench: &mut Bench, precision: Precision, rows: usize, columns: usize) -> Grid {
    let mut grid = bench.uniform(rows, columns, 2.0);
    if precision == Precision::F16 {
        grid.values.iter_mut().for_each(|value| *value = (*value * 512.0).round() / 512.0);
    }
    grid
}

/// The queries of `sequences`, followed by columns that are to be ignored.
fn queries(bench: &mut Bench, sequences: &[Sequence]) -> Tensor<2> {
    let (columns, ignored) = (sequences[0].queries.columns, vec![f32::NAN; bench.within(0..=9)]);
    let rows = sequences.iter().flat_map(|sequence| sequence.queries.values.chunks(columns));
    let values = rows.flat_map(|row| [row, &ignored].concat()).collect();
    Grid { values, columns: columns + ignored.len() }.on(&bench.device)
}

pub async fn ragged_attention(bench: &mut Bench) {
    for precision in PRECISIONS {
        Batch::random(bench, precision).check(bench).await;
    }
}

/// Small multiples of a power of two give exact scores, so every device agrees on which tie.
pub async fn attention_with_huge_scores(bench: &mut Bench) {
    let shape =
        HeadShape { heads: bench.size(2), group: 1, width: [1, 4, 16][bench.within(0..=2)] };
    let unit = 2f32.powi(bench.random.i32(4..=50));
    let draw = |bench: &mut Bench, rows, columns| {
        Grid::from_fn(rows, columns, |_, _| unit * bench.random.i32(-3..=3) as f32)
    };
    Batch::new(bench, shape, Precision::F32, 600, draw).check(bench).await;
}

pub async fn attention_scores(bench: &mut Bench) {
    for precision in PRECISIONS {
        let batch = Batch::random(bench, precision);
        let (one, head) = (&batch.sequences[0], bench.within(0..=batch.shape.query_heads() - 1));
        let x = queries(bench, &batch.sequences[..1]);
        let actual = ops::attention_scores(&x, &batch.store, head, one.attending());
        let all = reference::attention_scores(one.queries.plain(), one.keys.plain(), batch.shape);
        batch.assert_close(bench, actual, all.narrow(0, head, 1).squeeze_dim(0)).await;
    }
}

/// The queries are compared as they are, and the keys and values by attending to them.
pub async fn rotate_and_store(bench: &mut Bench) {
    let shape =
        HeadShape { heads: bench.size(2), group: bench.size(3), width: bench.head_width(2, 81) };
    let (rows, turned) = (bench.size(40), 2 * bench.size(shape.width / 2));
    let (asked, held) = (shape.query_columns(), shape.columns());
    let qkv = bench.uniform(rows, asked + 2 * held, 1.5);
    let (angles, gains) = (bench.uniform(rows, turned, 1.0), bench.optional(2, shape.width));
    let (rotary, device) =
        (Rotary { interleaved: bench.random.bool(), epsilon: 0.1 }, &bench.device);

    let mut store = KvStore::new(shape, Precision::F32, 2, device);
    let slots = Vec::from_iter((0..rows).map(|row| ((row + PAGE) % (2 * PAGE)) as u32));
    let (x, turns, gain) =
        (qkv.on(device), angles.on(device), gains.as_ref().map(|it| it.on(device)));
    let queries = ops::rotate_and_store(&mut store, &x, &slots, rotary, &turns, gain.as_ref());
    let sequence = Attending { rows, pages: &[1, 0], keys: rows, mask: Mask::Causal };
    let attended = ops::attention(&queries, &store, &[sequence]);
    let queries = Grid { columns: queries.dims()[1], values: read(queries).await }.plain();

    let all = reference::rotate(
        qkv.plain(),
        shape,
        rotary,
        angles.plain(),
        gains.as_ref().map(Grid::plain),
    );
    let [q, k, v] = [(0, asked), (asked, held), (asked + held, held)]
        .map(|(first, length)| all.clone().narrow(1, first, length));
    bench.assert_close(queries.narrow(1, 0, asked), q.clone()).await;
    bench.assert_close(attended, reference::attention(q, k, v, shape, Mask::Causal)).await;
}

/// A fork, as in beam search: it shares every page but the last, where its last position differs.
pub async fn a_copied_page_goes_its_own_way(bench: &mut Bench) {
    let precision = PRECISIONS[bench.within(0..=2)];
    let mut batch = Batch::random(bench, precision);
    let (mut fork, own) = (batch.sequences[0].clone(), batch.store.capacity());
    batch.store.grow(own + bench.size(3));
    let shared = std::mem::replace(fork.pages.last_mut().unwrap(), own as u32);
    ops::copy_page(&mut batch.store, shared, own as u32);

    let (last, columns) = (fork.keys.rows() - 1, batch.shape.columns());
    for grid in [&mut fork.keys, &mut fork.values] {
        grid.values[last * columns..]
            .copy_from_slice(&storable(bench, precision, 1, columns).values);
    }
    fork.store(bench, &mut batch.store, last);
    batch.sequences.push(fork);
    batch.check(bench).await;
}

pub async fn relative_attention(bench: &mut Bench) {
    let (rows, heads, width) = (bench.size(70), bench.size(3), bench.size(70));
    let span = 2 * bench.within(0..=5) + 1;
    let (qkv, relative) =
        (bench.uniform(rows, 3 * heads * width, 2.0), bench.uniform(2 * span, width, 1.0));
    let actual = ops::relative_attention(&qkv.on(&bench.device), &relative.on(&bench.device));
    bench.assert_close(actual, reference::relative_attention(qkv.plain(), relative.plain())).await;
}

pub async fn xl_attention(bench: &mut Bench) {
    let (rows, heads, width) = (bench.size(70), bench.size(3), bench.size(40));
    let distances = 2 * (rows + bench.within(0..=9)) - 1;
    let qkv = bench.uniform(rows, 3 * heads * width, 1.5);
    let positions = bench.uniform(distances, heads * width, 1.0);
    let (biases, device) = (bench.uniform(2 * heads, width, 1.0), &bench.device);
    let actual = ops::xl_attention(&qkv.on(device), &positions.on(device), &biases.on(device));
    let expected = reference::xl_attention(qkv.plain(), positions.plain(), biases.plain());
    bench.assert_close(actual, expected).await;
}
