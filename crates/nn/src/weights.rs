//! Streams a checkpoint's tensors onto a device.

use std::cell::{Cell, RefCell};

use burn::tensor::{Device, Tensor};
use sotto_formats::{Checkpoint, FormatError};
use sotto_kernels::{Matrix, MatrixBuilder, Precision};

/// A checkpoint being loaded, seen from one prefix of its names.
#[derive(Clone)]
pub struct Weights<'a> {
    checkpoint: &'a RefCell<Checkpoint>,
    /// How many values have been read.
    read: &'a Cell<u64>,
    progress: &'a dyn Fn(u64, u64),
    device: &'a Device,
    precision: Precision,
    prefix: String,
}

impl Weights<'_> {
    /// Calls `load` with the whole checkpoint, telling `progress` of values read and in all.
    pub fn load<T>(
        checkpoint: Checkpoint,
        device: &Device,
        precision: Precision,
        progress: &dyn Fn(u64, u64),
        load: impl FnOnce(Weights) -> T,
    ) -> T {
        let (checkpoint, read) = (&RefCell::new(checkpoint), &Cell::new(0));
        load(Weights { checkpoint, read, progress, device, precision, prefix: String::new() })
    }

    /// The tensors whose names go on with `name` and a dot.
    pub fn at(&self, name: impl std::fmt::Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..self.clone() }
    }

    /// The same tensors, never quantised.
    pub fn exact(&self) -> Self {
        Self { precision: Precision::F32, ..self.clone() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.checkpoint.borrow().contains(&self.name(name))
    }

    pub fn device(&self) -> &Device {
        self.device
    }

    /// All values of a small tensor.
    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, FormatError> {
        let mut values = Vec::new();
        self.read_rows(name, shape, |rows| values.extend(rows))?;
        Ok(values)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Tensor<1>, FormatError> {
        Ok(Tensor::from_floats(&*self.values(name, &[length])?, self.device))
    }

    /// A `[rows, columns]` tensor that is never quantised.
    pub fn table(&self, name: &str, rows: usize, columns: usize) -> Result<Tensor<2>, FormatError> {
        Ok(crate::upload(self.values(name, &[rows, columns])?, columns, self.device))
    }

    /// Stacks the `weight` of each of `parts`, all of one shape, into one matrix.
    ///
    /// A convolution's `[outputs, channels, taps]` becomes rows of one tap's channels after another.
    pub(crate) fn matrix(parts: &[Self], shape: &[usize]) -> Result<Matrix, FormatError> {
        for part in parts {
            part.checkpoint.borrow().expect(&part.name("weight"), shape)?;
        }
        let (channels, taps) = (shape[1], shape.get(2).copied().unwrap_or(1));
        let (outputs, inputs) = (parts.len() * shape[0], channels * taps);
        let mut builder = MatrixBuilder::new(outputs, inputs, parts[0].precision);
        for part in parts {
            part.read_rows("weight", shape, |rows| {
                if taps == 1 {
                    return builder.push_rows(rows);
                }
                for row in rows.chunks_exact(inputs) {
                    let by_tap = (0..inputs).map(|i| row[i % channels * taps + i / channels]);
                    builder.push_rows(&by_tap.collect::<Vec<_>>());
                }
            })?;
        }
        Ok(builder.finish(parts[0].device))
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
        let mut checkpoint = self.checkpoint.borrow_mut();
        let total = checkpoint.values();
        checkpoint.read_rows(&self.name(name), shape, |rows| {
            take(rows);
            self.read.update(|read| read + rows.len() as u64);
            (self.progress)(self.read.get(), total);
        })
    }
}
