//! Launching WGSL on burn's wgpu backend.

use burn::backend::wgpu::{
    CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate, into_contiguous,
};
use burn::tensor::DType;
use cubecl::CubeCount;
use cubecl::prelude::KernelId;
use cubecl::server::KernelArguments;

/// Invocations in every shader's workgroup.
pub const WORKGROUP: usize = 64;
/// WebGPU's default limit on workgroups along one dimension.
const MAX_GROUPS: usize = 65_535;

/// A shader. Sizes reach it through a buffer, so each one is compiled once.
#[derive(Clone, Copy)]
pub struct Shader {
    pub name: &'static str,
    pub sources: &'static [&'static str],
}

/// The shader made of these files, the last of which holds `main`.
macro_rules! shader {
    ($($file:literal),+) => {
        $crate::gpu::launch::Shader {
            name: concat!($($file),+),
            sources: &[include_str!("common.wgsl"), $(include_str!($file)),+],
        }
    };
}
pub(crate) use shader;

impl KernelSource for Shader {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(self.sources.concat())
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(self.name)
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

impl Shader {
    /// Runs at least `groups` workgroups. Binding 0 is `arguments`, 1 is `target`, which the shader
    /// writes, and `inputs` follow.
    pub fn launch(
        self,
        groups: usize,
        arguments: &[u32],
        target: CubeTensor,
        inputs: &[&CubeTensor],
    ) -> CubeTensor {
        let client = &target.client;
        let arguments = client.create_from_slice(bytemuck::cast_slice(arguments));
        let mut buffers = vec![arguments.binding(), target.handle.clone().binding()];
        buffers.extend(inputs.iter().map(|&input| into_contiguous(input.clone()).handle.binding()));
        let lines = groups.div_ceil(MAX_GROUPS);
        client.launch(
            Box::new(SourceKernel::new(self, CubeDim::new_1d(WORKGROUP as u32))),
            CubeCount::Static(groups.div_ceil(lines) as u32, lines as u32, 1),
            KernelArguments::new().with_buffers(buffers),
        );
        target
    }
}

/// An unwritten tensor on the device of `like`.
pub fn output(like: &CubeTensor, rows: usize, columns: usize) -> CubeTensor {
    let handle = like.client.empty(rows * columns * size_of::<f32>());
    let (client, device) = (like.client.clone(), like.device.clone());
    CubeTensor::new_contiguous(client, device, [rows, columns].into(), handle, DType::F32)
}
