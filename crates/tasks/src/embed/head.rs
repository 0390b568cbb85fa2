//! The steps after pooling. They see one vector a text, which is too little work for a kernel.

use serde::Deserialize;
use sotto_formats::{Bundle, FormatError};
use sotto_nn::Weights;

use super::modules::{Folder, Module};
use crate::{LoadError, refuse};

const MOST_OUTPUTS: usize = 16_384;
/// A shorter vector is not stretched any further.
const LEAST_LENGTH: f32 = 1e-12;

pub enum Step {
    Dense(Dense),
    Normalize,
}

#[derive(Deserialize)]
struct Settings {
    in_features: usize,
    out_features: usize,
    bias: Option<bool>,
    activation_function: Option<String>,
    module_input_name: Option<String>,
    module_output_name: Option<String>,
    use_residual: Option<bool>,
}

/// It has no weights until [`Step::load`].
pub struct Dense {
    folder: Folder,
    /// Outputs and inputs.
    shape: [usize; 2],
    has_bias: bool,
    activation: fn(f32) -> f32,
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Step {
    /// Changes `width` from that of the step's input to that of its output.
    pub fn of(model: &Bundle, module: Module, width: &mut usize) -> Result<Self, LoadError> {
        let Module::Dense(folder) = module else { return Ok(Self::Normalize) };
        let (file, settings) = (folder.settings_file(), folder.settings::<Settings>(model)?);
        let Settings { in_features: inputs, out_features: outputs, .. } = settings;
        let mut features = settings.module_input_name.iter().chain(&settings.module_output_name);
        if let Some(other) = features.find(|&name| name != "sentence_embedding") {
            return refuse(&file, format!("it works on \"{other}\""));
        } else if settings.use_residual == Some(true) {
            return refuse(&file, "use_residual is on");
        } else if inputs != *width {
            return refuse(&file, format!("in_features is {inputs}, but it is given {width}"));
        } else if !(1..=MOST_OUTPUTS).contains(&outputs) {
            return refuse(
                &file,
                format!("out_features is {outputs}, outside 1 to {MOST_OUTPUTS}"),
            );
        }
        let activation: fn(f32) -> f32 = match settings.activation_function.as_deref() {
            None | Some("torch.nn.modules.activation.Tanh") => f32::tanh,
            Some("torch.nn.modules.activation.ReLU") => |value| value.max(0.0),
            Some("torch.nn.modules.linear.Identity") => |value| value,
            Some(other) => return refuse(&file, format!("activation_function is \"{other}\"")),
        };
        *width = outputs;
        Ok(Self::Dense(Dense {
            folder,
            shape: [outputs, inputs],
            has_bias: settings.bias != Some(false),
            activation,
            weight: Vec::new(),
            bias: vec![0.0; outputs],
        }))
    }

    pub fn load(&mut self, all: &Weights) -> Result<(), FormatError> {
        let Self::Dense(dense) = self else { return Ok(()) };
        let linear = all.at(&dense.folder.0).at("linear");
        dense.weight = linear.values("weight", &dense.shape)?;
        if dense.has_bias {
            dense.bias = linear.values("bias", &dense.shape[..1])?;
        }
        Ok(())
    }

    pub fn apply(&self, vector: &[f32]) -> Vec<f32> {
        match self {
            Self::Dense(Dense { weight, bias, activation, .. }) => {
                let rows = weight.chunks_exact(vector.len()).zip(bias);
                rows.map(|(row, bias)| activation(dot(row, vector) + bias)).collect()
            }
            Self::Normalize => {
                let length = dot(vector, vector).sqrt().max(LEAST_LENGTH);
                vector.iter().map(|value| value / length).collect()
            }
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
