//! Streams a checkpoint's tensors onto a device.

use std::cell::{Cell, RefCell};

use burn::tensor::{Device, Tensor};
use sotto_formats::{BLOCK, Block, Checkpoint, FormatError};
use sotto_kernels::{Matrix, MatrixBuilder, Precision, upload_weights};

use crate::{Need, PrecisionPolicy};

/// A checkpoint being loaded, seen from one prefix of its names.
#[derive(Clone)]
pub struct Weights<'a> {
    checkpoint: &'a RefCell<Checkpoint>,
    /// Told how many more values have been read.
    count: &'a dyn Fn(usize),
    device: &'a Device,
    policy: &'a PrecisionPolicy<'a>,
    prefix: String,
    /// It is added to the `bias` under this prefix.
    shift: Vec<f32>,
    /// The `weight` and the `bias` under this prefix are multiplied by it.
    factor: f32,
}

#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Stacked,
    /// The outputs of two equal parts alternate.
    Paired,
    /// For a vocabulary, where the device and the precision allow it.
    Screened,
}

/// Where a model is loaded to, and how.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub device: &'a Device,
    pub precision: Precision,
    /// It is told how many weights have been read, and of how many.
    pub progress: &'a dyn Fn(u64, u64),
}

impl Loader<'_> {
    pub fn is_on_cpu(&self) -> bool {
        *self.device == Device::flex()
    }

    /// Calls `load` with the whole checkpoint. `need` is given the names of its matrices.
    pub fn read<T, E>(
        &self,
        checkpoint: Checkpoint,
        need: &dyn Fn(&str) -> Need,
        load: impl FnOnce(&Weights) -> Result<T, E>,
    ) -> Result<T, E> {
        let (total, read) = (checkpoint.values(), Cell::new(0));
        let count = &|values| {
            read.update(|read| read + values as u64);
            (self.progress)(read.get(), total);
        };
        let policy = &PrecisionPolicy::new(&checkpoint, self.precision, need);
        let (checkpoint, device) = (&RefCell::new(checkpoint), self.device);
        let (prefix, shift) = Default::default();
        let loaded =
            load(&Weights { checkpoint, count, device, policy, prefix, shift, factor: 1.0 })?;
        // A checkpoint may hold tensors that are never read.
        (self.progress)(total, total);
        Ok(loaded)
    }
}

impl<'a> Weights<'a> {
    /// The tensors whose names go on with `name` and a dot.
    pub fn at(&self, name: impl std::fmt::Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..self.clone() }
    }

    /// The same layer, with `shift` added to its bias. That is how a constant conditions a layer.
    pub fn shifted(self, shift: Vec<f32>) -> Self {
        Self { shift, ..self }
    }

    /// The same linear layer, with its output multiplied by `factor`.
    pub fn scaled(self, factor: f32) -> Self {
        Self { factor, ..self }
    }

    /// The same tensors, for another device.
    pub fn on(self, device: &'a Device) -> Self {
        Self { device, ..self }
    }

    pub fn has(&self, name: &str) -> bool {
        self.checkpoint.borrow().contains(&self.name(name))
    }

    pub fn device(&self) -> &Device {
        self.device
    }

    /// The precision that the model is being loaded at.
    pub fn asked_precision(&self) -> Precision {
        self.policy.asked
    }

    /// All values of a small tensor.
    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, FormatError> {
        let mut values = Vec::new();
        self.read_rows(name, shape, |rows| values.extend(rows))?;
        Ok(values)
    }

    /// A tensor in f32, for stock or fused operations.
    pub fn tensor<const D: usize>(
        &self,
        name: &str,
        shape: [usize; D],
    ) -> Result<Tensor<D>, FormatError> {
        Ok(upload_weights(self.values(name, &shape)?, shape, self.device))
    }

    /// The `bias`, if the checkpoint has one.
    pub fn bias(&self, length: usize) -> Result<Option<Tensor<1>>, FormatError> {
        Ok(self.bias_values(length)?.map(|values| upload_weights(values, [length], self.device)))
    }

    pub(crate) fn bias_values(&self, length: usize) -> Result<Option<Vec<f32>>, FormatError> {
        let mut bias = self.has("bias").then(|| self.values("bias", &[length])).transpose()?;
        bias.iter_mut().flatten().zip(&self.shift).for_each(|(bias, shift)| *bias += shift);
        Ok(bias)
    }

    /// Stacks the `weight` of each of `parts`, which has that many outputs, into one matrix.
    ///
    /// `inputs` is a width, or a convolution's channels and taps. Its rows become one tap's
    /// channels after another.
    pub(crate) fn matrix(
        parts: &[(Self, usize)],
        inputs: &[usize],
        packing: Packing,
    ) -> Result<Matrix, FormatError> {
        let shape = |outputs: usize| [&[outputs], inputs].concat();
        for (part, outputs) in parts {
            part.checkpoint.borrow().expect(&part.name("weight"), &shape(*outputs))?;
        }
        let (channels, taps) = (inputs[0], inputs.get(1).copied().unwrap_or(1));
        let (outputs, width) = (parts.iter().map(|part| part.1).sum(), channels * taps);
        let precisions = parts.iter().map(|(part, _)| part.precision());
        let precision = precisions.max_by_key(|precision| precision.bits()).expect("it has parts");
        let can_screen = precision == Precision::Q8 && *parts[0].0.device == Device::flex();
        let mut builder = match packing {
            Packing::Screened if can_screen => MatrixBuilder::screened(outputs, width),
            Packing::Paired => MatrixBuilder::new(outputs, width, precision).paired(),
            _ => MatrixBuilder::new(outputs, width, precision),
        };
        for (part, outputs) in parts {
            let shape = shape(*outputs);
            let is_read = match (precision, taps) {
                (Precision::Q8, 1) => part.read_blocks(&shape, |rows| builder.push_q8(rows))?,
                (Precision::Q4, 1) => part.read_blocks(&shape, |rows| builder.push_q4(rows))?,
                _ => false,
            };
            if is_read {
                continue;
            }
            part.read_rows("weight", &shape, |rows| {
                if taps == 1 {
                    return builder.push_rows(rows);
                }
                for row in rows.chunks_exact(width) {
                    let by_tap = (0..width).map(|i| row[i % channels * taps + i / channels]);
                    builder.push_rows(&by_tap.collect::<Vec<_>>());
                }
            })?;
        }
        Ok(builder.finish(parts[0].0.device))
    }

    pub(crate) fn precision(&self) -> Precision {
        self.policy.precision(&self.checkpoint.borrow(), &self.name("weight"))
    }

    fn name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn read_rows(
        &self,
        name: &str,
        shape: &[usize],
        mut take: impl FnMut(&[f32]),
    ) -> Result<(), FormatError> {
        self.checkpoint.borrow_mut().read_rows(&self.name(name), shape, |rows| {
            if self.factor != 1.0 {
                rows.iter_mut().for_each(|value| *value *= self.factor);
            }
            take(rows);
            (self.count)(rows.len());
        })
    }

    /// Reads nothing and returns false, unless the file holds the weight in blocks like these.
    fn read_blocks<B: Block>(
        &self,
        shape: &[usize],
        mut take: impl FnMut(&[B]),
    ) -> Result<bool, FormatError> {
        self.checkpoint.borrow_mut().read_blocks(&self.name("weight"), shape, |rows: &mut [B]| {
            if self.factor != 1.0 {
                rows.iter_mut().for_each(|block| block.multiply(self.factor));
            }
            take(rows);
            (self.count)(rows.len() * BLOCK);
        })
    }
}
