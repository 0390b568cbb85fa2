//! Gathers launches into one submit. Their arguments go in one buffer, which is written once, and
//! their bind groups are kept.

use std::collections::HashMap;

use burn::backend::wgpu::wgpu::{self, Buffer, BufferUsages};

use super::pipelines::{Pipeline, Pipelines};
use super::shaders::{Features, Shader};
use crate::pipelining::SubmitBudget;

/// WebGPU's default limit on workgroups along one dimension, and its alignment of uniforms.
const MAX_GROUPS: usize = 65_535;
const ALIGNMENT: usize = 256;
const ARGUMENT_BYTES: usize = 1 << 20;
const MOST_BIND_GROUPS: usize = 16_384;
/// Browsers copy a write before they return, so large ones go in pieces.
const WRITE_BYTES: usize = 4 << 20;

pub struct Launch<'a> {
    pub shader: Shader,
    pub groups: usize,
    /// The shader's `Arguments`, after the first two.
    pub arguments: &'a [usize],
    pub list: &'a [u32],
    /// For its bindings from 2 on. A shader never reads an operand that it lacks.
    pub buffers: &'a [Option<&'a Buffer>],
    pub multiplications: u64,
}

pub struct Recorder {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pub pipelines: Pipelines,
    /// In a dry run nothing is launched, and this gathers the shaders that are not compiled.
    pub missing: Option<Vec<Shader>>,
    bind_groups: HashMap<(Shader, Vec<Buffer>), wgpu::BindGroup>,
    /// Starts with the number of the submit, which [`Self::copy_stamp`] hands on.
    arguments: Vec<u32>,
    argument_buffer: Buffer,
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    /// Since the last submit.
    pub multiplications: u64,
    /// So many are submitted without waiting for more, since a system takes a GPU that is long at
    /// one submit for hung.
    pub longest_submit: u64,
}

fn argument_buffer(device: &wgpu::Device, bytes: usize) -> Buffer {
    let usage = BufferUsages::UNIFORM
        | BufferUsages::STORAGE
        | BufferUsages::COPY_DST
        | BufferUsages::COPY_SRC;
    let size = bytes as u64;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl Recorder {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, features: Features) -> Self {
        Self {
            pipelines: Pipelines::new(device.clone(), features),
            missing: None,
            longest_submit: SubmitBudget::default().longest(),
            bind_groups: HashMap::new(),
            arguments: vec![1],
            argument_buffer: argument_buffer(&device, ARGUMENT_BYTES),
            pass: None,
            encoder: None,
            multiplications: 0,
            device,
            queue,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.argument_buffer.size()
    }

    pub fn launch(&mut self, launch: Launch) {
        let Launch { shader, groups, arguments, list, buffers, multiplications } = launch;
        if let Some(missing) = &mut self.missing {
            if !self.pipelines.has(shader) && !missing.contains(&shader) {
                missing.push(shader);
            }
            return;
        }
        let offset = self.make_room(4 * list.len());
        self.arguments.extend([groups as u32, ((offset + ALIGNMENT) / 4) as u32]);
        self.arguments.extend(arguments.iter().map(|&word| word as u32));
        self.arguments.resize((offset + ALIGNMENT) / 4, 0);
        self.arguments.extend(list);

        let (device, lists) = (&self.device, &self.argument_buffer);
        let Pipeline { pipeline, layout } = self.pipelines.get(shader);
        let bound = buffers.iter().map(|buffer| buffer.unwrap_or(lists));
        let entry = self.bind_groups.entry((shader, bound.cloned().collect()));
        let group = entry.or_insert_with_key(|(_, bound)| bind(device, layout, lists, bound));
        let encoder =
            self.encoder.get_or_insert_with(|| device.create_command_encoder(&Default::default()));
        let pass = self.pass.get_or_insert_with(|| {
            encoder.begin_compute_pass(&Default::default()).forget_lifetime()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &*group, &[offset as u32]);
        let lines = groups.div_ceil(MAX_GROUPS).max(1);
        pass.dispatch_workgroups(groups.div_ceil(lines) as u32, lines as u32, 1);

        self.multiplications += multiplications;
        if self.multiplications > self.longest_submit {
            self.submit();
        }
    }

    /// Where the next launch's arguments go, in bytes.
    fn make_room(&mut self, list_bytes: usize) -> usize {
        let next = |words: &[u32]| (4 * words.len()).next_multiple_of(ALIGNMENT);
        if next(&self.arguments) + ALIGNMENT + list_bytes > self.bytes() as usize {
            self.submit();
        }
        let offset = next(&self.arguments);
        let end = offset + ALIGNMENT + list_bytes;
        if end > self.bytes() as usize {
            self.argument_buffer.destroy();
            self.argument_buffer = argument_buffer(&self.device, end.next_power_of_two());
            self.forget_buffers();
        }
        self.arguments.resize(offset / 4, 0);
        offset
    }

    /// Each place is a buffer and an offset.
    pub fn copy(&mut self, from: (&Buffer, usize), to: (&Buffer, usize), bytes: usize) {
        self.pass = None;
        let encoder = self
            .encoder
            .get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
        encoder.copy_buffer_to_buffer(from.0, from.1 as u64, to.0, to.1 as u64, bytes as u64);
    }

    /// Starts `target` with a word that it has only if this submit is carried out.
    pub fn copy_stamp(&mut self, target: &Buffer) -> u32 {
        self.copy((&self.argument_buffer.clone(), 0), (target, 0), size_of::<u32>());
        self.arguments[0]
    }

    /// A write would overtake the launches that are not yet submitted, so they go first.
    pub fn write(&mut self, (target, offset): (&Buffer, usize), bytes: &[u8]) {
        self.submit();
        for (index, piece) in bytes.chunks(WRITE_BYTES).enumerate() {
            self.queue.write_buffer(target, (offset + index * WRITE_BYTES) as u64, piece);
        }
    }

    /// The browser holds a second copy of whatever was written until the next submit.
    pub fn flush_writes(&self) {
        self.queue.submit([]);
    }

    pub fn submit(&mut self) {
        self.pass = None;
        let Some(encoder) = self.encoder.take() else { return };
        self.queue.write_buffer(&self.argument_buffer, 0, bytemuck::cast_slice(&self.arguments));
        self.queue.submit([encoder.finish()]);
        self.arguments.truncate(1);
        self.arguments[0] = self.arguments[0].wrapping_add(1);
        self.multiplications = 0;
        if self.bind_groups.len() > MOST_BIND_GROUPS {
            self.forget_buffers();
        }
    }

    pub fn forget_buffers(&mut self) {
        self.bind_groups = HashMap::new();
    }
}

fn bind(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    lists: &Buffer,
    bound: &[Buffer],
) -> wgpu::BindGroup {
    let size = wgpu::BufferSize::new(ALIGNMENT as u64);
    let arguments =
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: lists, offset: 0, size });
    let whole = [lists].into_iter().chain(bound).map(Buffer::as_entire_binding);
    let entries = (0..).zip([arguments].into_iter().chain(whole));
    let entries = &Vec::from_iter(
        entries.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
    );
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}
