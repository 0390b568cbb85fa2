use burn::tensor::{Device, Tensor};
use half::f16;
use sotto_formats::{BLOCK, Q4Block, Q8Block};
use sotto_kernels::{Activation, Matrix, Precision, ops, reference};

use super::{Bench, Grid};

/// The highest level of a quantized input.
const TOP: f32 = 127.0;
const REACH: f32 = 126.0;
/// GELU's steepest slope, rounded up.
const STEEPEST: f32 = 1.13;
const QUANTIZED: [Precision; 2] = [Precision::Q8, Precision::Q4];
const ACTIVATIONS: [Activation; 9] = [
    Activation::Identity,
    Activation::Gelu,
    Activation::GeluTanh,
    Activation::SwiGlu,
    Activation::GeGlu,
    Activation::GatedTanh,
    Activation::Relu,
    Activation::Silu,
    Activation::Glu,
];

/// The values that a matrix holds once it is packed.
pub fn as_stored(weight: &Grid, precision: Precision) -> Grid {
    let mut stored = weight.clone();
    // Scaled up, these weights are clear of f16's subnormals.
    let half = |weight: &mut f32| *weight = f16::from_f32(*weight * 4096.0).to_f32() / 4096.0;
    for block in blocks(&mut stored) {
        let length = block.len();
        match precision {
            Precision::F32 => {}
            Precision::F16 => block.iter_mut().for_each(half),
            Precision::Q8 => {
                block.copy_from_slice(&Q8Block::quantize(block).dequantize()[..length])
            }
            Precision::Q4 => {
                block.copy_from_slice(&Q4Block::quantize(block).dequantize()[..length])
            }
        }
    }
    stored
}

fn blocks(grid: &mut Grid) -> impl Iterator<Item = &mut [f32]> {
    grid.values.chunks_mut(grid.columns).flat_map(|row| row.chunks_mut(BLOCK))
}

pub struct Layer {
    pub x: Grid,
    weight: Grid,
    matrix: Matrix,
    bias: Option<Grid>,
    activation: Activation,
    residual: Option<Grid>,
}

impl Layer {
    pub fn random(bench: &mut Bench, precision: Precision) -> Self {
        let activation = ACTIVATIONS[bench.within(0..=8)];
        Self::with(activation, bench, precision)
    }

    fn with(activation: Activation, bench: &mut Bench, precision: Precision) -> Self {
        // Many rows and long ones come in separate cases, which keeps each one small.
        let (most_rows, most_inputs) =
            [(140, 200), (18, 1100)][usize::from(bench.within(0..=3) == 0)];
        let (rows, inputs, columns) =
            (bench.size(most_rows), bench.size(most_inputs), bench.size(70));
        let outputs = if activation.is_gated() { 2 * columns } else { columns };
        let weight = bench.uniform(outputs, inputs, (3.0 / inputs as f32).sqrt());
        Self {
            bias: bench.optional(1, outputs),
            activation,
            residual: bench.optional(rows, columns),
            ..Self::bare(bench.uniform(rows, inputs, 2.0), &weight, precision, bench)
        }
    }

    fn bare(x: Grid, weight: &Grid, precision: Precision, bench: &mut Bench) -> Self {
        let (matrix, weight) = (bench.matrix(weight, precision), as_stored(weight, precision));
        Self { x, weight, matrix, bias: None, activation: Activation::Identity, residual: None }
    }

    /// The kernel's result for some of the rows.
    pub fn apply(&self, bench: &Bench, first: usize, rows: usize) -> Tensor<2> {
        let part = |grid: &Grid| grid.slice(first, rows).on(&bench.device);
        let bias = self.bias.as_ref().map(|bias| bias.vector_on(&bench.device));
        let residual = self.residual.as_ref().map(part);
        ops::linear(&part(&self.x), &self.matrix, bias.as_ref(), self.activation, residual.as_ref())
    }

    fn expected(&self) -> Tensor<2> {
        let bias = self.bias.as_ref().map(Grid::plain_vector);
        let residual = self.residual.as_ref().map(Grid::plain);
        reference::linear(self.x.plain(), self.weight.plain(), bias, self.activation, residual)
    }

    async fn check(&self, bench: &mut Bench) {
        bench.assert_close(self.apply(bench, 0, self.x.rows()), self.expected()).await;
    }
}

pub async fn f32_linear(bench: &mut Bench) {
    Layer::random(bench, Precision::F32).check(bench).await;
}

pub async fn f16_linear(bench: &mut Bench) {
    Layer::random(bench, Precision::F16).check(bench).await;
}

/// Weights far outside f16's own range keep their eleven bits.
pub async fn f16_linear_at_every_size(bench: &mut Bench) {
    let mut layer = Layer::random(bench, Precision::F16);
    let factor = 2f32.powi(bench.random.i32(-30..=30));
    layer.weight.values.iter_mut().for_each(|weight| *weight *= factor);
    layer.x.values.iter_mut().for_each(|input| *input /= factor);
    Layer { matrix: bench.matrix(&layer.weight, Precision::F16), ..layer }.check(bench).await;
}

/// Inputs that quantizing leaves as they are show any slip in the integer arithmetic.
pub async fn q8_linear_is_exact_on_whole_levels(bench: &mut Bench) {
    if !is_bounded(bench, Precision::Q8) {
        return exact_on_signed_levels(bench, Precision::Q8).await;
    }
    let mut layer = Layer::random(bench, Precision::Q8);
    for block in blocks(&mut layer.x) {
        let step = bench.random.i32(-4..=4) as f32 / 256.0;
        block.fill_with(|| step * bench.random.i32(-31..=31) as f32);
        let (outlier, length) = (bench.within(0..=block.len() - 1), block.len());
        sharing_a_sum(outlier).filter(|&at| at < length).for_each(|at| block[at] = 0.0);
        block[outlier] = step * REACH;
    }
    layer.check(bench).await;
}

pub async fn q4_linear_is_exact_on_whole_levels(bench: &mut Bench) {
    exact_on_signed_levels(bench, Precision::Q4).await;
}

/// Whether the levels of one sign that share a 16-bit sum add up to [`REACH`] at most.
fn is_bounded(bench: &Bench, precision: Precision) -> bool {
    precision == Precision::Q8 && bench.device == Device::flex()
}

/// The four inputs of a block that share one with this input.
fn sharing_a_sum(input: usize) -> impl Iterator<Item = usize> {
    [0, 1, 4, 5].into_iter().map(move |other| input ^ other)
}

/// The size of a level in `block`.
fn step_of(block: &[f32], is_bounded: bool) -> f32 {
    let reach = |input: usize| {
        let shared = sharing_a_sum(input).filter_map(|at| block.get(at));
        shared.filter(|&&other| other * block[input] > 0.0).sum::<f32>().abs() / REACH
    };
    let step = |input: usize| if is_bounded { reach(input) } else { block[input].abs() / TOP };
    (0..block.len()).map(step).fold(0.0, f32::max)
}

async fn exact_on_signed_levels(bench: &mut Bench, precision: Precision) {
    let mut layer = Layer::random(bench, precision);
    for block in blocks(&mut layer.x) {
        let step = bench.random.i32(-4..=4) as f32 / 256.0;
        block.fill_with(|| step * bench.random.i32(-127..=127) as f32);
        block[bench.within(0..=block.len() - 1)] = step * TOP;
    }
    layer.check(bench).await;
}

pub async fn quantized_linear_loses_half_a_level_at_most(bench: &mut Bench) {
    let precision = QUANTIZED[bench.within(0..=1)];
    let mut layer = Layer::with(ACTIVATIONS[bench.within(0..=2)], bench, precision);
    // An outlier may coarsen its own block and no other.
    let outlier = bench.within(0..=layer.x.values.len() - 1);
    layer.x.values[outlier] *= 30.0;

    let mut rounding = layer.x.clone();
    for block in blocks(&mut rounding) {
        block.fill(step_of(block, is_bounded(bench, precision)) / 2.0);
    }
    let slope = if layer.activation == Activation::Identity { 1.0 } else { STEEPEST };
    let slack = rounding.plain().matmul(layer.weight.plain().abs().transpose()) * slope;
    bench.assert_within(layer.apply(bench, 0, layer.x.rows()), layer.expected(), slack).await;
}

/// Every quant at its limit meets the highest level, which would overflow a sum that is too narrow.
pub async fn quantized_linear_holds_the_largest_sums(bench: &mut Bench) {
    let (rows, inputs, outputs) = (bench.size(9), bench.size(200), bench.size(20));
    let weight = Grid::from_fn(outputs, inputs, |output, _| [1.0, -1.0][output % 2]);
    for precision in QUANTIZED {
        let x = Grid::from_fn(rows, inputs, |row, input| match is_bounded(bench, precision) {
            true => f32::from(input % 8 == [0, 1, 4, 5][row % 4]) * [1.0, -1.0][row / 4 % 2],
            false => f32::from(input % BLOCK != row),
        });
        Layer::bare(x, &weight, precision, bench).check(bench).await;
    }
}

pub async fn activations_at_every_size(bench: &mut Bench) {
    let (rows, outputs) = (bench.size(9), 2 * bench.size(35));
    let activation = ACTIVATIONS[bench.within(1..=8)];
    // A gate multiplies two such numbers.
    let largest = if activation.is_gated() { 18 } else { 37 };
    let x = Grid::from_fn(rows, 1, |_, _| match bench.within(0..=3) {
        0 => 0.0,
        1 => 10f32.powi(bench.random.i32(-30..=largest)),
        _ => 12.0 * bench.random.f32(),
    });
    let layer = Layer::bare(x, &bench.uniform(outputs, 1, 1.0), Precision::F32, bench);
    Layer { activation, ..layer }.check(bench).await;
}
