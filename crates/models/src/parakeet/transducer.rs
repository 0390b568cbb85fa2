//! A transducer's prediction network and joint network.
//!
//! They are on the CPU whatever the encoder is on. Each step is small and depends on the last, so a
//! GPU would spend its time on read-backs.

use std::rc::Rc;

use burn::tensor::{Device, Tensor};
use sotto_formats::FormatError;
use sotto_kernels::{download, upload};
use sotto_nn::{Embedding, Halt, Linear, Weights};
use sotto_text::Token;

use super::Config;

struct Lstm {
    ih: Linear,
    hh: Linear,
    /// The places of the input, forget, cell and output gates.
    order: [usize; 4],
}

impl Lstm {
    fn load(weights: &Weights, layer: usize, width: usize) -> Result<Self, FormatError> {
        let part = |kind| weights.at(format!("{kind}_l{layer}"));
        // whisper.cpp's file has the sum of the two biases, and the output gate before the cell's.
        let summed = part("h").bias(4 * width)?;
        let order = if summed.is_some() { [0, 1, 3, 2] } else { [0, 1, 2, 3] };
        let ih = Linear::load(part("ih"), width, 4 * width)?;
        let hh = Linear::load(part("hh"), width, 4 * width)?.with_bias(summed);
        Ok(Self { ih, hh, order })
    }
}

pub struct Transducer {
    embedding: Embedding,
    lstm: Vec<Lstm>,
    decoder_projector: Linear,
    head: Linear,
    width: usize,
}

/// The prediction network after some tokens.
pub struct Prediction {
    /// Each layer's hidden state and cell state.
    layers: Vec<[Vec<f32>; 2]>,
    output: Vec<f32>,
}

impl Transducer {
    pub fn load(weights: &Weights, config: &Config) -> Result<Self, FormatError> {
        let (cpu, width) = (Device::flex(), config.decoder_hidden_size);
        let weights = weights.clone().on(&cpu);
        let decoder = weights.at("decoder");
        let lstm = |layer| Lstm::load(&decoder.at("lstm"), layer, width);
        Ok(Self {
            embedding: Embedding::load(decoder.at("embedding"), [config.vocab_size, width], false)?,
            lstm: (0..config.num_decoder_layers).map(lstm).collect::<Result<_, _>>()?,
            decoder_projector: Linear::load(decoder.at("decoder_projector"), width, width)?,
            head: Linear::load(
                weights.at("joint.head"),
                width,
                config.vocab_size + config.durations.len(),
            )?,
            width,
        })
    }

    /// The state before any token.
    pub fn start(&self) -> Prediction {
        let zeros = || vec![0.0; self.width];
        Prediction { layers: vec![[zeros(), zeros()]; self.lstm.len()], output: zeros() }
    }

    /// The state after each token, from the state that it follows.
    pub async fn predict(
        &self,
        steps: &[(Rc<Prediction>, Token)],
    ) -> Result<Vec<Prediction>, Halt> {
        let tokens = Vec::from_iter(steps.iter().map(|step| step.1));
        let mut x = self.embedding.forward(&tokens, None, None);
        let mut next = Vec::from_iter(steps.iter().map(|_| self.start()));
        for (layer, Lstm { ih, hh, order }) in self.lstm.iter().enumerate() {
            let before = self.rows(steps.iter().map(|(state, _)| &state.layers[layer][0]));
            let gates = download(hh.add_to(&ih.forward(&x), &before)).await?;
            for ((gates, (state, _)), next) in
                gates.chunks(4 * self.width).zip(steps).zip(&mut next)
            {
                let [hidden, cell] = &mut next.layers[layer];
                for (at, old) in state.layers[layer][1].iter().enumerate() {
                    let [input, forget, new, output] =
                        order.map(|gate| gates[gate * self.width + at]);
                    cell[at] = sigmoid(forget) * old + sigmoid(input) * tanh(new);
                    hidden[at] = sigmoid(output) * tanh(cell[at]);
                }
            }
            x = self.rows(next.iter().map(|state| &state.layers[layer][0]));
        }
        let outputs = download(self.decoder_projector.forward(&x)).await?;
        for (state, output) in next.iter_mut().zip(outputs.chunks(self.width)) {
            state.output.copy_from_slice(output);
        }
        Ok(next)
    }

    /// For each state at one projected `frame`: the logits of the tokens, and then of the durations.
    pub async fn joint(&self, frame: &[f32], states: &[&Prediction]) -> Result<Vec<f32>, Halt> {
        let sums = states.iter().flat_map(|state| state.output.iter().zip(frame));
        let x = sums.map(|(a, b)| (a + b).max(0.0)).collect();
        Ok(download(self.head.forward(&upload(x, self.width, &Device::flex()))).await?)
    }

    fn rows<'a>(&self, rows: impl Iterator<Item = &'a Vec<f32>>) -> Tensor<2> {
        upload(rows.flatten().copied().collect(), self.width, &Device::flex())
    }
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}
