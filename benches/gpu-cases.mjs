// What a GPU is timed on, in a browser and in the packed GPU check.

/** Rows, inputs and outputs. */
export const MATRICES = {
  "large-v3-turbo encoder, 5 s": [284, 1280, 5120],
  "large-v3-turbo encoder, 30 s": [1500, 1280, 5120],
  "1B prompt, down": [256, 8192, 2048],
};
export const SINGLE_ROWS = { "1B, down": [1, 8192, 2048], "1B, gate and up": [1, 2048, 16384] };
/** Rows, keys, heads of keys, and heads of queries for each. */
export const ATTENTION = {
  "large-v3-turbo encoder": [284, 1500, 20, 1],
  "large-v3-turbo decoder": [1, 1500, 20, 1],
  "1B decode": [1, 2048, 8, 4],
};
/** A single row passes over this many weights before it meets the same ones again. */
export const OUT_OF_CACHE = 250e6;

/**
 * It may be sent to a page as text. It sums four buffers, each as large as a binding may be.
 * @param {number} passes
 * @returns {Promise<number>} Gigabytes a second.
 */
export async function bandwidth(passes) {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const [device, size] = [await adapter.requestDevice(), 2 ** 27];
  const code = `
    @group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
    @compute @workgroup_size(256)
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
      var sum = vec4f();
      for (var i = lane; i < 2048u; i += 256u) { sum += data[group.x * 2048u + i]; }
      if any(sum < vec4f()) { data[0] = sum; }
    }`;
  const compute = { module: device.createShaderModule({ code }) };
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute });
  // A GPU may compress a buffer of zeros.
  const values = new Float32Array(size / 4).map(Math.random);
  const groups = Array.from({ length: 4 }, () => {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size, usage });
    device.queue.writeBuffer(buffer, 0, values);
    const entries = [{ binding: 0, resource: { buffer } }];
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  });
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 4; round++) {
    const [start, encoder] = [performance.now(), device.createCommandEncoder()];
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    for (let index = 0; index < passes; index++) {
      pass.setBindGroup(0, groups[index % groups.length]);
      pass.dispatchWorkgroups(size / 16 / 2048);
    }
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
    least = Math.min(least, performance.now() - start);
  }
  device.destroy();
  return (passes * size) / least / 1e6;
}
