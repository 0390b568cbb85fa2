//! Keys and values, stored in pages that sequences can share.
//!
//! A page holds [`PAGE`] positions. For each head it has the keys as `[width][PAGE]` and then the
//! values as `[PAGE][width]`, so both products of attention read along their outputs. That is
//! in f32; the CPU's `attention::integer` describes an 8-bit page.

use burn::tensor::{Device, Tensor};

use crate::cpu::page_words;
use crate::{Precision, ops};

/// Positions in a page.
pub const PAGE: usize = 32;
/// The widest head that the attention kernels take.
pub const MAX_HEAD_WIDTH: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct HeadShape {
    /// Heads of keys, and of values.
    pub heads: usize,
    /// Consecutive heads of queries that share each one.
    pub group: usize,
    pub width: usize,
}

impl HeadShape {
    /// Columns of all the keys, or of all the values.
    pub fn columns(&self) -> usize {
        self.heads * self.width
    }

    pub fn query_heads(&self) -> usize {
        self.heads * self.group
    }

    pub fn query_columns(&self) -> usize {
        self.query_heads() * self.width
    }

    pub(crate) fn padded_width(&self) -> usize {
        self.width.next_multiple_of(8)
    }

    /// Floats that one head's keys, or its values, take in a page.
    pub(crate) fn half(&self) -> usize {
        PAGE * self.padded_width()
    }

    pub(crate) fn scale(&self) -> f32 {
        1.0 / (self.width as f32).sqrt()
    }
}

/// Consecutive query rows and the keys that they attend to.
#[derive(Clone, Copy, Debug)]
pub struct Attending<'a> {
    pub rows: usize,
    pub pages: &'a [u32],
    /// Positions held in `pages`.
    pub keys: usize,
    /// The rows are the last positions, and each sees none after its own.
    pub causal: bool,
}

impl Attending<'_> {
    /// How many keys one of the rows sees.
    pub(crate) fn visible(&self, row: usize) -> usize {
        if self.causal { self.keys - self.rows + row + 1 } else { self.keys }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PageLayout {
    pub shape: HeadShape,
    pub precision: Precision,
}

impl PageLayout {
    fn new(shape: HeadShape, asked: Precision) -> Self {
        let is_packed = matches!(asked, Precision::Q8 | Precision::Q4);
        Self { shape, precision: if is_packed { Precision::Q8 } else { Precision::F32 } }
    }
}

/// The pages of one attention layer.
#[derive(Debug)]
pub struct KvStore {
    /// One row a page.
    pub(crate) pages: Tensor<2>,
    pub(crate) layout: PageLayout,
}

impl KvStore {
    /// Pages are 8-bit on the CPU at a `precision` of 8 bits or fewer, and otherwise f32.
    pub fn new(shape: HeadShape, precision: Precision, pages: usize, device: &Device) -> Self {
        let precision = if *device == Device::flex() { precision } else { Precision::F32 };
        let layout = PageLayout::new(shape, precision);
        let page = vec![0.0; page_words(layout)];
        let page = Tensor::<1>::from_floats(&*page, device);
        Self { pages: ops::gather(&page.unsqueeze(), &vec![None; pages], 1), layout }
    }

    /// The memory that one position takes on the CPU.
    pub fn position_bytes(shape: HeadShape, precision: Precision) -> usize {
        page_words(PageLayout::new(shape, precision)) * size_of::<f32>() / PAGE
    }

    pub fn capacity(&self) -> usize {
        self.pages.dims()[0]
    }

    /// Makes room for `pages` in all, keeping what is stored.
    pub fn grow(&mut self, pages: usize) {
        let held = self.capacity();
        let rows: Vec<_> = (0..pages).map(|page| (page < held).then_some(page as u32)).collect();
        self.pages = ops::gather(&self.pages, &rows, 1);
    }
}
