use burn::tensor::Tensor;
use sotto_kernels::{Activation, Matrix, Patches, Precision, Taps, ops, reference};

use super::{Bench, Grid, read};

pub struct Convolution {
    x: Grid,
    taps: Taps,
    weight: Grid,
    matrix: Matrix,
    bias: Option<Grid>,
    activation: Activation,
    residual: Option<Grid>,
}

impl Convolution {
    pub fn random(bench: &mut Bench, precision: Precision) -> Self {
        // Long signals and wide layers come in separate cases. Whole blocks have a path of their own.
        let (longest, widest) = [(700, 40), (30, 600)][usize::from(bench.within(0..=3) == 0)];
        let channels = [32, 32, 64, bench.size(40)][bench.within(0..=3)];
        let taps = Taps {
            first: bench.within(0..=60) as isize - 40,
            outputs: bench.size(longest),
            count: bench.size(7),
            dilation: bench.size(12),
            negative_slope: [1.0, 0.1, 0.0][bench.within(0..=2)],
        };
        let (length, columns) = (bench.size(longest), bench.size(widest));
        let activation = [Activation::Identity, Activation::GatedTanh][bench.within(0..=1)];
        let outputs = if activation.is_gated() { 2 * columns } else { columns };
        let inputs = taps.count * channels;
        let weight = bench.uniform(outputs, inputs, (3.0 / inputs as f32).sqrt());
        Self {
            x: bench.uniform(length, channels, 2.0),
            taps,
            matrix: bench.matrix(&weight, precision),
            weight,
            bias: bench.optional(1, outputs),
            activation,
            residual: bench.optional(taps.outputs, columns),
        }
    }

    fn operands(&self, bench: &Bench) -> (Option<Tensor<1>>, Option<Tensor<2>>) {
        let bias = self.bias.as_ref().map(|bias| bias.vector_on(&bench.device));
        (bias, self.residual.as_ref().map(|residual| residual.on(&bench.device)))
    }

    pub fn apply(&self, bench: &Bench) -> Tensor<2> {
        let (x, (bias, residual)) = (self.x.on(&bench.device), self.operands(bench));
        ops::conv1d(&x, self.taps, &self.matrix, bias.as_ref(), self.activation, residual.as_ref())
    }
}

pub async fn f32_conv1d(bench: &mut Bench) {
    let layer = Convolution::random(bench, Precision::F32);
    let expected = reference::linear(
        reference::taps(layer.x.plain(), layer.taps),
        layer.weight.plain(),
        layer.bias.as_ref().map(Grid::plain_vector),
        layer.activation,
        layer.residual.as_ref().map(Grid::plain),
    );
    bench.assert_close(layer.apply(bench), expected).await;
}

/// So the linear layer's checks of rounding hold for it too.
pub async fn conv1d_is_a_linear_layer_on_its_taps(bench: &mut Bench) {
    let precision = Precision::ALL[bench.within(0..=3)];
    let layer = Convolution::random(bench, precision);
    let values = read(reference::taps(layer.x.plain(), layer.taps)).await;
    let x = Grid { values, columns: layer.weight.columns }.on(&bench.device);
    let (bias, residual) = layer.operands(bench);
    let expected =
        ops::linear(&x, &layer.matrix, bias.as_ref(), layer.activation, residual.as_ref());
    let expected = Grid { columns: expected.dims()[1], values: read(expected).await };
    bench.assert_close(layer.apply(bench), expected.plain()).await;
}

pub async fn depthwise_conv(bench: &mut Bench) {
    let patches = Patches {
        frequencies: bench.size(9),
        kernel: [2 * bench.within(0..=4) + 1, 2 * bench.within(0..=1) + 1],
        stride: bench.within(1..=2),
        first: bench.within(0..=8) as isize - 5,
        times: bench.size(20),
    };
    let (times, channels) = (bench.size(30), bench.size(70));
    let columns = [1, channels][bench.within(0..=1)];
    let x = bench.uniform(times * patches.frequencies, columns, 2.0);
    let weight = bench.uniform(patches.kernel[0] * patches.kernel[1] + 1, channels, 0.5);
    let activation =
        [Activation::Identity, Activation::Relu, Activation::Silu][bench.within(0..=2)];
    let actual =
        ops::depthwise_conv(&x.on(&bench.device), patches, &weight.on(&bench.device), activation);
    let expected = reference::depthwise_conv(x.plain(), patches, weight.plain(), activation);
    bench.assert_close(actual, expected).await;
}
