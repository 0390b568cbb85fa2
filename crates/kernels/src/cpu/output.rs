//! New tensors, which threads fill side by side. Nothing is cleared on one thread first.

use std::mem::MaybeUninit;

use burn::backend::flex::{FlexTensor, Layout};
use burn::tensor::{Bytes, DType};
use wide::f32x4;

use super::threads::{self, Parts};

/// The values in one item of a cheap operation, which stay in the first-level cache.
const ITEM_VALUES: usize = 4096;

pub type Cell = MaybeUninit<f32>;

/// The cells of a `[rows, columns]` tensor.
pub struct OutputBuffer<'a> {
    cells: Parts<'a, Cell>,
    columns: usize,
}

impl OutputBuffer<'_> {
    /// # Safety
    ///
    /// No other run of cells that is in use may overlap this one.
    #[allow(unsafe_code, clippy::mut_from_ref)]
    #[inline(always)]
    pub unsafe fn run(&self, row: usize, column: usize, length: usize) -> &mut [Cell] {
        // SAFETY: as the caller promises.
        unsafe { self.cells.part(row * self.columns + column, length) }
    }
}

/// A tensor that is aligned for vector loads.
///
/// # Safety
///
/// `fill` must write every cell.
#[allow(unsafe_code)]
pub unsafe fn by_cells(rows: usize, columns: usize, fill: impl FnOnce(OutputBuffer)) -> FlexTensor {
    // SAFETY: as the caller promises.
    unsafe {
        written(rows, columns, |cells| fill(OutputBuffer { cells: Parts::new(cells), columns }))
    }
}

/// A tensor of zeros, whose rows `fill` is given with their indices.
#[allow(unsafe_code)]
pub fn by_rows(rows: usize, columns: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> FlexTensor {
    let together = ITEM_VALUES.div_ceil(columns);
    let fill_item = |item: usize, cells: &mut [Cell]| {
        cells.fill(Cell::new(0.0));
        // SAFETY: they have just been written.
        let rows = unsafe { cells.assume_init_mut() }.chunks_exact_mut(columns);
        (item * together..).zip(rows).for_each(|(index, row)| fill(index, row));
    };
    // SAFETY: the chunks cover all the cells.
    unsafe { written(rows, columns, |cells| threads::chunks(cells, together * columns, fill_item)) }
}

/// # Safety
///
/// `fill` must write every cell.
#[allow(unsafe_code)]
unsafe fn written(rows: usize, columns: usize, fill: impl FnOnce(&mut [Cell])) -> FlexTensor {
    let mut vectors = Box::<[f32x4]>::new_uninit_slice((rows * columns).div_ceil(4));
    if let Some(last) = vectors.last_mut() {
        last.write(f32x4::ZERO);
    }
    // SAFETY: a vector is four floats, and there are enough of them.
    fill(unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), rows * columns) });
    // SAFETY: `fill` wrote the cells, and what follows them is in the last vector.
    let vectors = unsafe { vectors.assume_init() }.into_vec();
    FlexTensor::new(
        Bytes::from_elems(vectors),
        Layout::contiguous([rows, columns].into()),
        DType::F32,
    )
}
