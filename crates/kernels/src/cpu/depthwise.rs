//! [`crate::ops::depthwise_conv`].

use burn::backend::flex::FlexTensor;
use wide::f32x4;

use super::gemm::Strided;
use super::output::by_rows;
use super::simd::{kernel, silu};
use crate::ops::{Activation, Patches};

pub fn convolve(
    x: Strided,
    patches: Patches,
    weight: Strided,
    activation: Activation,
) -> FlexTensor {
    by_rows(patches.outputs(), weight.stride, |row, out| {
        convolve_row(x, &patches, weight, row, out);
        activate(activation, out);
    })
}

kernel! {
    fn convolve_row(x: Strided, patches: &Patches, weight: Strided, row: usize, out: &mut [f32]) {
        let &Patches { frequencies, kernel: [tall, wide], stride, first, .. } = patches;
        let (across, times) = (patches.output_frequencies(), x.values.len() / x.stride / frequencies);
        out.copy_from_slice(weight.row(tall * wide));
        for tap in 0..tall * wide {
            // Both wrap round before the image's start.
            let time = (row / across * stride + tap / wide).wrapping_add_signed(first);
            let frequency = (row % across * stride + tap % wide).wrapping_sub(wide / 2);
            if time >= times || frequency >= frequencies {
                continue;
            }
            let terms = out.iter_mut().zip(weight.row(tap));
            match x.row(time * frequencies + frequency) {
                &[value] => terms.for_each(|(sum, weight)| *sum += weight * value),
                values => terms.zip(values).for_each(|((sum, weight), value)| *sum += weight * value),
            }
        }
    }
}

kernel! {
    fn activate(activation: Activation, values: &mut [f32]) {
        match activation {
            Activation::Relu => for value in values {
                *value = if *value < 0.0 { 0.0 } else { *value };
            },
            Activation::Silu => {
                let (vectors, rest) = values.as_chunks_mut::<4>();
                for vector in vectors {
                    *vector = silu((*vector).into()).to_array();
                }
                for value in rest {
                    *value = silu(f32x4::splat(*value)).to_array()[0];
                }
            }
            _ => {}
        }
    }
}
