//! The extension trait that each burn backend implements. [`crate::ops`] documents the operations.

use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::backend::{Backend, ExtensionType, backend_extension};

use crate::choice::Rule;
use crate::kv::{Attending, PageLayout};
use crate::matrix::MatrixLayout;
use crate::ops::{Activation, Norm, Patches, Rotary, Taps};

/// An optional operand: burn dispatches extension types, but not `Option`.
#[derive(ExtensionType)]
pub(crate) enum Maybe<B: Backend> {
    Absent,
    Present(FloatTensor<B>),
}

impl<B: Backend> Maybe<B> {
    pub fn into_option(self) -> Option<FloatTensor<B>> {
        match self {
            Self::Absent => None,
            Self::Present(tensor) => Some(tensor),
        }
    }
}

#[backend_extension(Flex, Cube: cfg(feature = "webgpu"))]
pub(crate) trait Fused: Backend {
    fn linear(
        x: FloatTensor<Self>,
        words: IntTensor<Self>,
        layout: MatrixLayout,
        #[extension_type] bias: Maybe<Self>,
        activation: Activation,
        #[extension_type] residual: Maybe<Self>,
    ) -> FloatTensor<Self>;

    fn conv1d(
        x: FloatTensor<Self>,
        taps: Taps,
        words: IntTensor<Self>,
        layout: MatrixLayout,
        #[extension_type] bias: Maybe<Self>,
        activation: Activation,
        #[extension_type] residual: Maybe<Self>,
    ) -> FloatTensor<Self>;

    fn depthwise_conv(
        x: FloatTensor<Self>,
        patches: Patches,
        weight: FloatTensor<Self>,
        activation: Activation,
    ) -> FloatTensor<Self>;

    fn embed(
        words: IntTensor<Self>,
        layout: MatrixLayout,
        outputs: &[u32],
        #[extension_type] history: Maybe<Self>,
        #[extension_type] added: Maybe<Self>,
    ) -> FloatTensor<Self>;

    fn norm(
        x: FloatTensor<Self>,
        kind: Norm,
        weight: FloatTensor<Self>,
        #[extension_type] bias: Maybe<Self>,
        epsilon: f32,
        #[extension_type] residual: Maybe<Self>,
    ) -> FloatTensor<Self>;

    /// The pages, and the output.
    fn short_conv(
        pages: FloatTensor<Self>,
        bcx: FloatTensor<Self>,
        weight: FloatTensor<Self>,
        slots: &[Option<u32>],
    ) -> (FloatTensor<Self>, FloatTensor<Self>);

    fn gather(x: FloatTensor<Self>, rows: &[Option<u32>], group: usize) -> FloatTensor<Self>;

    /// `capacity` pages, of which the first `kept` are those of `pages`.
    fn resize_pages(
        pages: FloatTensor<Self>,
        layout: PageLayout,
        kept: usize,
        capacity: usize,
    ) -> FloatTensor<Self>;

    fn copy_page(
        pages: FloatTensor<Self>,
        layout: PageLayout,
        from: u32,
        to: u32,
    ) -> FloatTensor<Self>;

    fn store_kv(
        pages: FloatTensor<Self>,
        layout: PageLayout,
        x: FloatTensor<Self>,
        slots: &[u32],
    ) -> FloatTensor<Self>;

    /// The pages, and the queries.
    fn rotate_and_store(
        pages: FloatTensor<Self>,
        layout: PageLayout,
        qkv: FloatTensor<Self>,
        slots: &[u32],
        rotary: Rotary,
        angles: FloatTensor<Self>,
        #[extension_type] gains: Maybe<Self>,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);

    fn attention(
        x: FloatTensor<Self>,
        pages: FloatTensor<Self>,
        layout: PageLayout,
        sequences: &[Attending],
    ) -> FloatTensor<Self>;

    fn relative_attention(qkv: FloatTensor<Self>, relative: FloatTensor<Self>)
    -> FloatTensor<Self>;

    fn xl_attention(
        qkv: FloatTensor<Self>,
        positions: FloatTensor<Self>,
        biases: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn attention_scores(
        x: FloatTensor<Self>,
        pages: FloatTensor<Self>,
        layout: PageLayout,
        head: usize,
        sequence: Attending,
    ) -> FloatTensor<Self>;

    /// The picks, and the token history.
    fn choose(
        logits: FloatTensor<Self>,
        rules: &[Rule],
        #[extension_type] earlier: Maybe<Self>,
        pending: usize,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
