//! Checks of each operation against its reference, for any device. A check is one random case.
//! The references always run on the CPU.

pub mod attention;
pub mod choice;
pub mod conv;
pub mod fusion;
pub mod linear;
pub mod mixing;
pub mod rows;

use std::ops::RangeInclusive;

use burn::tensor::{Device, Tensor};
use fastrand::Rng;
use sotto_kernels::{Matrix, MatrixBuilder, Precision, download, upload, upload_weights};

/// The error allowed in a value: absolute up to a size of 1, and relative above that.
pub const TOLERANCE: f32 = 1e-5;

/// Calls a macro with the path of every check.
macro_rules! checks {
    ($with:ident) => {
        $with! {
            linear::f32_linear,
            linear::f16_linear,
            linear::f16_linear_at_every_size,
            linear::q8_linear_is_exact_on_whole_levels,
            linear::q4_linear_is_exact_on_whole_levels,
            linear::quantized_linear_loses_half_a_level_at_most,
            linear::quantized_linear_holds_the_largest_sums,
            linear::activations_at_every_size,
            conv::f32_conv1d,
            conv::conv1d_is_a_linear_layer_on_its_taps,
            conv::depthwise_conv,
            rows::embed,
            rows::gather,
            rows::norm,
            rows::short_conv,
            mixing::stock_and_fused_operations_in_any_order,
            fusion::a_norm_before_a_matmul,
            fusion::a_decode_step,
            attention::ragged_attention,
            attention::attention_with_huge_scores,
            attention::attention_scores,
            attention::relative_attention,
            attention::xl_attention,
            attention::rotate_and_store,
            attention::a_copied_page_goes_its_own_way,
            choice::best_and_given_tokens,
            choice::samples,
            choice::pending_tokens_count_as_chosen,
            choice::a_broken_row_is_an_error,
        }
    };
}
pub(crate) use checks;

/// A device under test, and the source of its inputs.
pub struct Bench {
    pub device: Device,
    pub random: Rng,
    pub largest_error: f32,
    seed: u64,
}

impl Bench {
    pub fn new(device: Device) -> Self {
        Self { device, random: Rng::with_seed(0), largest_error: 0.0, seed: 0 }
    }

    pub fn case(&mut self, seed: u64) -> &mut Self {
        (self.seed, self.random) = (seed, Rng::with_seed(seed));
        self
    }

    /// Drawn as `u32`, so that a seed gives the same case natively and in wasm.
    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        self.random.u32(*range.start() as u32..=*range.end() as u32) as usize
    }

    /// From 1 to `most`. Half of the sizes are at or beside a power of two, where kernels branch.
    pub fn size(&mut self, most: usize) -> usize {
        if self.random.bool() {
            return self.within(1..=most);
        }
        let edge = 1 << self.within(0..=most.ilog2() as usize);
        self.within(edge - 1..=edge + 1).clamp(1, most)
    }

    /// A GPU compiles shaders for each width of head, so it gets one of a few, which between them
    /// take every path.
    pub fn head_width(&mut self, least: usize, most: usize) -> usize {
        let any = self.size(most).max(least);
        let mut few =
            [1, 6, 16, 36, 64, 133, 256].into_iter().filter(|width| (least..=most).contains(width));
        let nearest = few.clone().find(|&width| width >= any).or(few.next_back());
        nearest.filter(|_| self.device != Device::flex()).unwrap_or(any)
    }

    /// Values between `-scale` and `scale`.
    pub fn uniform(&mut self, rows: usize, columns: usize, scale: f32) -> Grid {
        Grid::from_fn(rows, columns, |_, _| scale * (2.0 * self.random.f32() - 1.0))
    }

    /// Values between -1 and 1, or in half of the cases none.
    pub fn optional(&mut self, rows: usize, columns: usize) -> Option<Grid> {
        self.random.bool().then(|| self.uniform(rows, columns, 1.0))
    }

    /// Packs `weight`, a few rows at a time.
    pub fn matrix(&mut self, weight: &Grid, precision: Precision) -> Matrix {
        let mut builder = MatrixBuilder::new(weight.rows(), weight.columns, precision);
        for rows in weight.values.chunks(self.size(20) * weight.columns) {
            builder.push_rows(rows);
        }
        builder.finish(&self.device)
    }

    pub async fn assert_close(&mut self, actual: Tensor<2>, expected: Tensor<2>) {
        let slack = expected.zeros_like();
        self.assert_within(actual, expected, slack).await;
    }

    /// Each value may be off by its `slack`, and then by the tolerance.
    pub async fn assert_within(
        &mut self,
        actual: Tensor<2>,
        expected: Tensor<2>,
        slack: Tensor<2>,
    ) {
        let (seed, shape) = (self.seed, expected.dims());
        assert_eq!(actual.dims(), shape, "seed {seed}");
        let (actual, expected) = (read(actual).await, read(expected).await);
        for (index, slack) in read(slack).await.into_iter().enumerate() {
            let (actual, expected) = (actual[index], expected[index]);
            let error = ((actual - expected).abs() - slack) / expected.abs().max(1.0);
            assert!(
                error <= TOLERANCE,
                "seed {seed}: value {index} of {shape:?} is {actual}, not {expected}"
            );
            self.largest_error = self.largest_error.max(error);
        }
    }
}

pub async fn read(tensor: Tensor<2>) -> Vec<f32> {
    download(tensor).await.unwrap()
}

/// Rows of values that belong to no device.
#[derive(Clone)]
pub struct Grid {
    pub values: Vec<f32>,
    pub columns: usize,
}

impl Grid {
    pub fn from_fn(rows: usize, columns: usize, mut at: impl FnMut(usize, usize) -> f32) -> Self {
        Self {
            values: (0..rows * columns).map(|i| at(i / columns, i % columns)).collect(),
            columns,
        }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.columns + column]
    }

    pub fn slice(&self, first: usize, rows: usize) -> Self {
        Self::from_fn(rows, self.columns, |row, column| self.at(first + row, column))
    }

    pub fn on(&self, device: &Device) -> Tensor<2> {
        upload(self.values.clone(), self.columns, device)
    }

    pub fn vector_on(&self, device: &Device) -> Tensor<1> {
        upload_weights(self.values.clone(), [self.values.len()], device)
    }

    pub fn plain(&self) -> Tensor<2> {
        self.on(&Device::flex())
    }

    pub fn plain_vector(&self) -> Tensor<1> {
        self.vector_on(&Device::flex())
    }
}
