//! A store's buffers. Its units are its heads, and each part takes a launch of its own.

use burn::backend::wgpu::CubeTensor;
use burn::backend::wgpu::wgpu::Buffer;
use burn::tensor::{DType, Tensor};

use super::memory::{Memory, Part};
use super::recorder::Launch;
use super::shaders::{Heads, Shader};
use super::{Gpu, Resident, dims, primitive, record};
use crate::DeviceError;
use crate::kv::PageLayout;

/// A store, and the rows that an operation brings to it.
#[derive(Clone)]
pub struct Operands {
    pub pages: CubeTensor,
    pub layout: PageLayout,
    pub x: CubeTensor,
}

impl Operands {
    pub fn heads(&self) -> Heads {
        let (precision, width) = (self.layout.precision, self.layout.shape.width);
        Heads { precision, width, is_aligned: (width | dims(&self.x)[1]).is_multiple_of(4) }
    }

    /// The arguments of `pages.wgsl`, of which `rest` are those from `splits` on.
    pub fn arguments(&self, part: &Part, rest: &[usize]) -> Vec<usize> {
        let ([rows, stride], shape, capacity) =
            (dims(&self.x), self.layout.shape, dims(&self.pages)[0]);
        let own =
            [part.units.start, part.units.len(), capacity, shape.heads, shape.group, rows, stride];
        [&own, rest].concat()
    }
}

pub fn part_with(parts: &[Part], head: usize) -> &Part {
    parts.iter().find(|part| part.units.contains(&head)).expect("the store has that head")
}

/// Where one head's share of a page is.
fn place<'a>(
    memory: &'a Memory,
    store: &CubeTensor,
    layout: PageLayout,
    head: usize,
    page: u32,
) -> (&'a Buffer, usize) {
    let part = part_with(memory.parts(store), head);
    let index = (head - part.units.start) * dims(store)[0] + page as usize;
    (&part.buffer, index * layout.gpu_head_bytes())
}

fn heads_of(pages: &[u32], layout: PageLayout) -> impl Iterator<Item = (usize, u32)> {
    pages.iter().flat_map(move |&page| (0..layout.shape.heads).map(move |head| (head, page)))
}

pub async fn read_pages(
    store: Tensor<2>,
    layout: PageLayout,
    pages: &[u32],
) -> Result<Vec<u8>, DeviceError> {
    let (store, bytes) = (primitive(store), layout.gpu_head_bytes());
    let reading = record(&store, |gpu| {
        let all = gpu.memory.scratch(pages.len() * layout.shape.heads, bytes / size_of::<f32>());
        for (index, (head, page)) in heads_of(pages, layout).enumerate() {
            let from = place(&gpu.memory, &store, layout, head, page);
            gpu.recorder.copy(from, (gpu.memory.buffer(&all), index * bytes), bytes);
        }
        gpu.read(&all)
    });
    Ok(bytemuck::cast_slice(&reading.await?).to_vec())
}

pub fn write_pages(store: Tensor<2>, layout: PageLayout, pages: &[u32], bytes: &[u8]) {
    let store = primitive(store);
    record(&store, |gpu| {
        for ((head, page), own) in
            heads_of(pages, layout).zip(bytes.chunks(layout.gpu_head_bytes()))
        {
            gpu.recorder.write(place(&gpu.memory, &store, layout, head, page), own);
        }
        gpu.recorder.flush_writes();
    });
}

impl Gpu {
    pub(super) fn resize_pages(
        &mut self,
        old: &CubeTensor,
        layout: PageLayout,
        kept: usize,
        capacity: usize,
    ) -> CubeTensor {
        self.note(Resident::Pages(layout));
        self.sweep();
        let (heads, page) = (layout.shape.heads, layout.gpu_head_bytes());
        let new =
            self.memory.lasting(&[capacity, heads * page / 4], DType::F32, heads, capacity * page);
        for head in (0..heads).filter(|_| kept > 0) {
            let [from, to] = [old, &new].map(|store| place(&self.memory, store, layout, head, 0));
            self.recorder.copy(from, to, kept * page);
        }
        new
    }

    pub(super) fn copy_page(&mut self, pages: &CubeTensor, layout: PageLayout, from: u32, to: u32) {
        let paged = Operands { pages: pages.clone(), layout, x: pages.clone() };
        for part in self.memory.parts(pages) {
            self.recorder.launch(Launch {
                shader: Shader::CopyPage(paged.heads()),
                groups: part.units.len(),
                arguments: &paged.arguments(part, &[]),
                list: &[from, to],
                buffers: &[Some(&part.buffer)],
                multiplications: 0,
            });
        }
    }
}
