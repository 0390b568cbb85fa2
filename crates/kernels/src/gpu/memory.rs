//! The buffers behind tensors.
//!
//! An activation borrows the smallest free buffer that holds it, so a step finds the buffers of the
//! step before. Weights and pages have buffers of their own: several, if one cannot be bound whole.

use std::collections::HashMap;
use std::ops::Range;

use burn::backend::TensorMetadata;
use burn::backend::wgpu::{AutoCompiler, CubeTensor, wgpu};
use burn::tensor::DType;
use cubecl::server::Handle;
use cubecl::wgpu::WgpuServer;

/// Shaders read vectors, so buffers are whole numbers of them.
const VECTOR_BYTES: usize = 16;
const LEAST_SCRATCH_BYTES: usize = 4096;

pub struct Part {
    handle: Handle,
    pub buffer: wgpu::Buffer,
    pub units: Range<usize>,
}

impl Part {
    /// One handle is burn's pool's and one is ours, so any other is a tensor's.
    fn is_free(&self) -> bool {
        self.handle.can_mut()
    }
}

pub struct Memory {
    /// Any tensor of the device.
    pub like: CubeTensor,
    binding_bytes: usize,
    /// Under the id of the first part, whose handle the tensor has.
    parts: HashMap<usize, Vec<Part>>,
    /// The sizes and ids of the buffers for activations, smallest first.
    scratch: Vec<(usize, usize)>,
    lasting: Vec<usize>,
}

fn id(handle: &Handle) -> usize {
    handle.memory.descriptor().id.value
}

pub fn shares_buffer(a: &CubeTensor, b: &CubeTensor) -> bool {
    id(&a.handle) == id(&b.handle)
}

/// Whether two adopted tensors are one.
pub fn is_same(a: &CubeTensor, b: &CubeTensor) -> bool {
    shares_buffer(a, b) && a.shape() == b.shape()
}

impl Memory {
    pub fn new(like: CubeTensor, binding_bytes: usize) -> Self {
        Self {
            like,
            binding_bytes,
            parts: HashMap::new(),
            scratch: Vec::new(),
            lasting: Vec::new(),
        }
    }

    pub fn is_for(&self, tensor: &CubeTensor) -> bool {
        self.like.device == tensor.device
    }

    pub fn bytes(&self) -> u64 {
        self.parts.values().flatten().map(|part| part.buffer.size()).sum()
    }

    /// Whether `tensor` lies in row-major order from the start of one of these buffers.
    pub fn can_bind(&self, tensor: &CubeTensor) -> bool {
        let is_at_start = tensor.handle.offset_start.unwrap_or(0) == 0;
        is_at_start && tensor.is_contiguous() && self.parts.contains_key(&id(&tensor.handle))
    }

    pub fn parts(&self, tensor: &CubeTensor) -> &[Part] {
        self.parts.get(&id(&tensor.handle)).expect("the tensor has been adopted")
    }

    /// Of a tensor that is never split.
    pub fn buffer(&self, tensor: &CubeTensor) -> &wgpu::Buffer {
        &self.parts(tensor)[0].buffer
    }

    pub fn buffers<const N: usize>(
        &self,
        tensors: [Option<&CubeTensor>; N],
    ) -> [Option<&wgpu::Buffer>; N] {
        tensors.map(|tensor| tensor.map(|tensor| self.buffer(tensor)))
    }

    /// An activation whose values are stale.
    pub fn scratch(&mut self, rows: usize, columns: usize) -> CubeTensor {
        self.scratch_shaped(&[rows, columns])
    }

    pub fn scratch_shaped(&mut self, shape: &[usize]) -> CubeTensor {
        let bytes = shape.iter().product::<usize>() * size_of::<f32>();
        let first = self.scratch.partition_point(|&(size, _)| size < bytes);
        let mut fitting = self.scratch[first..].iter().map(|&(_, id)| id);
        let id = fitting.find(|id| self.parts[id][0].is_free()).unwrap_or_else(|| {
            let size = bytes.next_power_of_two().max(LEAST_SCRATCH_BYTES);
            let size = size.min(self.binding_bytes).max(bytes);
            let id = self.allocate(1, size);
            self.scratch
                .insert(self.scratch.partition_point(|&(other, _)| other <= size), (size, id));
            id
        });
        self.tensor(id, shape, DType::F32)
    }

    /// Zeros, in as few parts of whole units as can be bound.
    pub fn lasting(
        &mut self,
        shape: &[usize],
        dtype: DType,
        units: usize,
        unit_bytes: usize,
    ) -> CubeTensor {
        let id = self.allocate(units, unit_bytes);
        self.lasting.push(id);
        self.tensor(id, shape, dtype)
    }

    /// Destroys the lasting buffers that no tensor has, and says whether there were any.
    pub fn sweep(&mut self) -> bool {
        let gone = Vec::from_iter(self.lasting.extract_if(.., |id| self.parts[id][0].is_free()));
        let parts = gone.iter().filter_map(|id| self.parts.remove(id)).flatten();
        parts.for_each(|part| part.buffer.destroy());
        !gone.is_empty()
    }

    fn allocate(&mut self, units: usize, unit_bytes: usize) -> usize {
        let (client, together) = (&self.like.client, (self.binding_bytes / unit_bytes).max(1));
        let part = |first: usize| {
            let units = first..units.min(first + together);
            let bytes = (units.len() * unit_bytes).next_multiple_of(VECTOR_BYTES);
            let handle = client.memory_dedicated_allocation(bytes, |bytes| client.empty(bytes));
            let resource = client.get_resource::<WgpuServer<AutoCompiler>>(handle.clone());
            let buffer = resource.expect("it has just been made").resource().buffer.clone();
            Part { handle, buffer, units }
        };
        let parts = Vec::from_iter((0..units).step_by(together).map(part));
        let id = id(&parts[0].handle);
        self.parts.insert(id, parts);
        id
    }

    fn tensor(&self, id: usize, shape: &[usize], dtype: DType) -> CubeTensor {
        let (client, device) = (self.like.client.clone(), self.like.device.clone());
        let handle = self.parts[&id][0].handle.clone();
        // burn's kernels take a tensor's length from its binding.
        let bytes = (shape.iter().product::<usize>() * dtype.size()) as u64;
        let excess = handle.size_in_used().saturating_sub(bytes);
        let handle = handle.offset_end(excess);
        CubeTensor::new_contiguous(client, device, shape.into(), handle, dtype)
    }
}
