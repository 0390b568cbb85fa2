//! Reading tensors back, several at a time, through buffers that are reused.

use burn::backend::TensorMetadata;
use burn::backend::wgpu::CubeTensor;
use burn::backend::wgpu::wgpu::{self, Buffer, BufferUsages};
use web_time::Instant;

use super::{Gpu, with};
use crate::DeviceError;
use crate::choice::HISTORY;
use crate::pipelining::Pipelining;

const STAMP_BYTES: usize = size_of::<u32>();
const LEAST_BYTES: usize = 1024;

pub struct Reads {
    device: wgpu::Device,
    free: Vec<Buffer>,
    bytes: u64,
    under_way: usize,
    pub pipelining: Pipelining,
}

impl Reads {
    pub fn new(device: &wgpu::Device) -> Self {
        let (device, pipelining) = (device.clone(), Pipelining::new(0.0));
        let mut reads = Self { device, free: Vec::new(), bytes: 0, under_way: 0, pipelining };
        // Enough for a full queue, behind one that a search has left.
        reads.free = (0..2 * HISTORY).map(|_| reads.take(0)).collect();
        reads
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn take(&mut self, bytes: usize) -> Buffer {
        let size = bytes.next_power_of_two().max(LEAST_BYTES) as u64;
        let fitting = self.free.iter().enumerate().filter(|(_, buffer)| buffer.size() >= size);
        if let Some((index, _)) = fitting.min_by_key(|(_, buffer)| buffer.size()) {
            return self.free.swap_remove(index);
        }
        self.bytes += size;
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }
}

impl Gpu {
    /// Submits all that has been recorded. The result may be dropped without being awaited.
    pub(super) fn read(
        &mut self,
        tensor: &CubeTensor,
    ) -> impl Future<Output = Result<Vec<f32>, DeviceError>> + use<> {
        let bytes = tensor.shape().num_elements() * size_of::<f32>();
        let staging = self.reads.take(STAMP_BYTES + bytes);
        self.recorder.copy((self.memory.buffer(tensor), 0), (&staging, STAMP_BYTES), bytes);
        let stamp = self.recorder.copy_stamp(&staging);
        self.recorder.submit();
        self.pacing.end_pass();
        self.reads.under_way += 1;

        let (sender, receiver) = async_channel::bounded(1);
        let (device, start, queued) = (self.device.clone(), Instant::now(), self.reads.under_way);
        let range = ..(STAMP_BYTES + bytes) as u64;
        staging.clone().map_async(wgpu::MapMode::Read, range, move |mapped| {
            with(&device, |gpu| {
                let is_mapped = mapped.is_ok() && gpu.health.failure().is_none();
                let view = is_mapped.then(|| staging.get_mapped_range(range).ok()).flatten();
                let words = view.map(|view| bytemuck::pod_collect_to_vec::<u8, u32>(&view));
                staging.unmap();
                gpu.reads.free.push(staging);
                gpu.reads.under_way -= 1;
                gpu.reads.pipelining.observe(1000.0 * start.elapsed().as_secs_f64(), queued);
                drop(sender.try_send(match words {
                    Some(words) if words[0] == stamp => {
                        Ok(bytemuck::cast_slice(&words[1..]).to_vec())
                    }
                    Some(_) => {
                        Err(gpu.health.fail(DeviceError::Refused("a submit was skipped".into())))
                    }
                    None => Err(gpu.health.fail(DeviceError::Lost)),
                }));
            });
        });
        async move { receiver.recv().await.unwrap_or(Err(DeviceError::Lost)) }
    }
}
