//! The convolution layers against PyTorch's. The WebGPU probe runs this too.

use std::io::Cursor;

use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use burn::tensor::{Device, Tensor, TensorData};
use serde::Deserialize;
use serde_json::json;
use sotto_formats::{Checkpoint, FormatError};
use sotto_kernels::{Precision, download};
use sotto_nn::{Conv1d, Loader, Need, StockConv1d, StockConv2d, StockConvTranspose1d, Weights};

#[derive(Deserialize)]
struct Array {
    shape: Vec<usize>,
    values: Vec<f32>,
}

#[derive(Deserialize)]
pub struct Case {
    kind: String,
    stride: usize,
    padding: usize,
    dilation: usize,
    groups: usize,
    x: Array,
    weight: Array,
    bias: Array,
    y: Array,
}

impl Case {
    fn checkpoint(&self) -> Checkpoint {
        let (Self { weight, bias, .. }, end) = (self, 4 * self.weight.values.len());
        let header = json!({
            "weight": { "dtype": "F32", "shape": weight.shape, "data_offsets": [0, end] },
            "bias": { "dtype": "F32", "shape": bias.shape, "data_offsets": [end, end + 4 * bias.values.len()] },
        });
        let (header, mut checkpoint) = (header.to_string(), Checkpoint::default());
        let mut file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
        file.extend(weight.values.iter().chain(&bias.values).flat_map(|value| value.to_le_bytes()));
        checkpoint.add_shard("model.safetensors", Box::new(Cursor::new(file))).unwrap();
        checkpoint
    }

    fn options<const N: usize>(&self) -> ConvOptions<N> {
        ConvOptions::new([self.stride; N], [self.padding; N], [self.dilation; N], self.groups)
    }

    fn forward(&self, all: &Weights) -> Result<Tensor<1>, FormatError> {
        let (weights, outputs, shape) = (all.clone(), self.bias.shape[0], &self.weight.shape[..]);
        let x = TensorData::new(self.x.values.clone(), self.x.shape.clone());
        if self.kind == "2d" {
            let layer =
                StockConv2d::load(weights, shape.try_into().unwrap(), outputs, self.options())?;
            return Ok(layer.forward(Tensor::from_data(x, all.device())).flatten(0, 3));
        }
        let (x, shape) = (Tensor::<3>::from_data(x, all.device()), shape.try_into().unwrap());
        let y = match &*self.kind {
            "fused" => {
                let layer = Conv1d::load(weights, shape, self.options())?;
                layer.forward(&x.squeeze_dim(0).transpose()).transpose().unsqueeze()
            }
            "1d" => StockConv1d::load(weights, shape, outputs, self.options())?.forward(x),
            _ => {
                let options = ConvTransposeOptions::new([self.stride], [self.padding], [0], [1], 1);
                StockConvTranspose1d::load(weights, shape, outputs, options)?.forward(x)
            }
        };
        Ok(y.flatten(0, 2))
    }
}

pub async fn check(cases: Vec<Case>, device: &Device) {
    let loader = Loader { device, precision: Precision::F32, progress: &|_, _| {} };
    for case in cases {
        let y = loader.read(case.checkpoint(), &|_| Need::Any, |all| case.forward(all)).unwrap();
        let (y, expected) = (download(y).await.unwrap(), case.y.values);
        let is_close = y.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-5);
        assert!(is_close && y.len() == expected.len(), "{}: {y:?}, not {expected:?}", case.kind);
    }
}
