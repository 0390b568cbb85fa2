//! Compiles shaders, and keeps their pipelines.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use burn::backend::wgpu::wgpu;
use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::shaders::{Features, Shader};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    type GpuDevice;
    #[wasm_bindgen(method, getter, js_name = createComputePipeline)]
    fn creator(this: &GpuDevice) -> JsValue;
    #[wasm_bindgen(method, setter, js_name = createComputePipeline)]
    fn set_creator(this: &GpuDevice, create: &JsValue);
    #[wasm_bindgen(method, js_name = createComputePipelineAsync)]
    fn create_async(this: &GpuDevice, descriptor: JsValue) -> Promise;
}

pub struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

/// A shader with the layout of its bindings.
pub struct Program {
    shader: Shader,
    module: wgpu::ShaderModule,
    layout: wgpu::BindGroupLayout,
}

pub struct Pipelines {
    device: wgpu::Device,
    features: Features,
    compiled: HashMap<Shader, Pipeline>,
}

impl Pipelines {
    pub fn new(device: wgpu::Device, features: Features) -> Self {
        Self { device, features, compiled: HashMap::new() }
    }

    pub fn has(&self, shader: Shader) -> bool {
        self.compiled.contains_key(&shader)
    }

    /// One that was not compiled ahead holds up the queue while it is.
    pub fn get(&mut self, shader: Shader) -> &Pipeline {
        if !self.has(shader) {
            self.compiled.insert(shader, self.create(&self.program(shader)));
        }
        &self.compiled[&shader]
    }

    /// Starts to compile `shader` beside others. Give what the promise brings to [`Self::finish`].
    pub fn start(&self, shader: Shader) -> (Program, Promise) {
        let (program, started) = (self.program(shader), Rc::new(Cell::new(None)));
        let (device, noted) = (self.browsers().clone(), started.clone());
        self.create_by(&program, move |descriptor| {
            let promise = device.create_async(descriptor);
            noted.set(Some(promise.clone()));
            promise.into()
        });
        (program, started.take().expect("wgpu has called the browser"))
    }

    pub fn finish(&mut self, program: &Program, pipeline: JsValue) {
        self.compiled.insert(program.shader, self.create_by(program, move |_| pipeline.clone()));
    }

    /// wgpu has no asynchronous form, and cannot adopt a pipeline. So `create` stands in for the
    /// browser's method while wgpu calls it.
    fn create_by(
        &self,
        program: &Program,
        create: impl Fn(JsValue) -> JsValue + 'static,
    ) -> Pipeline {
        let (usual, create) =
            (self.browsers().creator(), Closure::<dyn Fn(JsValue) -> JsValue>::new(create));
        self.browsers().set_creator(create.as_ref());
        let pipeline = self.create(program);
        self.browsers().set_creator(&usual);
        pipeline
    }

    fn browsers(&self) -> &GpuDevice {
        self.device.as_webgpu().expect("this is a browser").unchecked_ref()
    }

    fn create(&self, Program { shader, module, layout }: &Program) -> Pipeline {
        let whole = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(layout)],
            ..Default::default()
        };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&format!("{shader:?}")),
            layout: Some(&self.device.create_pipeline_layout(&whole)),
            module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { pipeline, layout: layout.clone() }
    }

    fn program(&self, shader: Shader) -> Program {
        let (name, text) = (format!("{shader:?}"), shader.source(self.features));
        let entry = |binding: usize| {
            let read_only = text.contains(&format!("@binding({binding}) var<storage, read>"));
            let storage = wgpu::BufferBindingType::Storage { read_only };
            wgpu::BindGroupLayoutEntry {
                binding: binding as u32,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: if binding == 0 { wgpu::BufferBindingType::Uniform } else { storage },
                    has_dynamic_offset: binding == 0,
                    min_binding_size: None,
                },
                count: None,
            }
        };
        let entries = &Vec::from_iter((0..text.matches("@binding(").count()).map(entry));
        let (label, source) = (Some(&*name), wgpu::ShaderSource::Wgsl((&text).into()));
        Program {
            shader,
            module: self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            layout: self
                .device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries }),
        }
    }
}
