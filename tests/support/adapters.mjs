// Stand-ins for other GPUs, drivers and browsers, on top of the software adapter. Each function is
// run as text, in the page or worker under test, before anything else.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { distDir, root } from "../../scripts/lib/paths.mjs";

/** A stand-in is a function, or a function and its arguments. */
export const asScript = (standIns) =>
  standIns
    .map((standIn) => [standIn].flat())
    .map(([run, ...args]) => `(${run})(...${JSON.stringify(args)});\n`)
    .join("");

/** Runs them in each model's worker that `app` starts from now on, and not in its siblings. */
export async function inWorkers(app, ...standIns) {
  const code = await readFile(join(distDir, "worker.js"), "utf8");
  const first = `if (self.name === "sotto") {\n${asScript(standIns)}}\n`;
  app.mount("/sotto/worker.js", Buffer.from(first + code));
}

/** Only the first to ask is misled. The shaders then keep their loops, which compile sooner. */
export function hardware() {
  let asked = 0;
  Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => asked++ > 0 });
  Object.defineProperty(GPUAdapterInfo.prototype, "architecture", { value: "" });
  Object.defineProperty(GPUAdapterInfo.prototype, "description", { value: "" });
}

/** The store has these profiles, as if an earlier visit had measured them. */
export function measured(profiles) {
  const { digest } = SubtleCrypto.prototype;
  SubtleCrypto.prototype.digest = async function (algorithm, bytes) {
    const isKey = new TextDecoder().decode(bytes).includes(navigator.userAgent);
    return isKey ? new ArrayBuffer(32) : digest.call(this, algorithm, bytes);
  };
  const file = (name) =>
    new Blob([JSON.stringify({ key: "0".repeat(24), profile: profiles[name.slice(0, 3)] })]);
  const folder = { getFileHandle: async (name) => ({ getFile: async () => file(name) }) };
  const { getDirectoryHandle } = FileSystemDirectoryHandle.prototype;
  FileSystemDirectoryHandle.prototype.getDirectoryHandle = async function (name, options) {
    return name === "profiles" ? folder : getDirectoryHandle.call(this, name, options);
  };
}

/** Stand-ins for a GPU that `auto` prefers for any model, with packed tiles. */
export const FAST_GPU = [
  hardware,
  [
    measured,
    {
      cpu: { gops: 0.1, gigabytesPerSecond: 0.01 },
      gpu: {
        launchMicroseconds: 1,
        readMs: 0.1,
        gigabytesPerSecond: 500,
        gops: { tall: 5000, short: 4000, packed: 9000 },
      },
    },
  ],
];

/**
 * Large tiled launches do nothing, so that a large model's pass is quick, and each submit that is
 * waited for takes `submitMs`. Each submit is announced on the channel "submits", with its launches.
 */
export function largePasses(submitMs) {
  const { setPipeline, dispatchWorkgroups } = GPUComputePassEncoder.prototype;
  const { submit, onSubmittedWorkDone } = GPUQueue.prototype;
  const [channel, launches] = [new BroadcastChannel("submits"), []];
  GPUComputePassEncoder.prototype.setPipeline = function (pipeline) {
    this.shader = pipeline.label.split("(")[0];
    setPipeline.call(this, pipeline);
  };
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (x, y, z) {
    launches.push([this.shader, x * y]);
    const isLarge =
      x * y > (this.shader.endsWith("Tile") ? 20 : this.shader === "Store" ? 3000 : 200);
    if (!isLarge) dispatchWorkgroups.call(this, x, y, z);
  };
  GPUQueue.prototype.submit = function (work) {
    submit.call(this, work);
    channel.postMessage(launches.splice(0));
  };
  let busy = Promise.resolve();
  GPUQueue.prototype.onSubmittedWorkDone = function () {
    const done = onSubmittedWorkDone.call(this);
    busy = busy
      .then(() => done)
      .then(() => new Promise((resolve) => setTimeout(resolve, submitMs)));
    return busy;
  };
}

/** A pipeline that is not compiled ahead, and so would hold up the queue, is refused. */
export function onlyAsyncPipelines() {
  const create = GPUDevice.prototype.createComputePipeline;
  GPUDevice.prototype.createComputePipeline = function (descriptor) {
    return create.call(this, {
      ...descriptor,
      compute: { ...descriptor.compute, entryPoint: "none" },
    });
  };
}

/** No subgroups, f16 or packed dot product. A shader that uses one anyway is rejected. */
export function noFeatures() {
  const has = GPUSupportedFeatures.prototype.has;
  GPUSupportedFeatures.prototype.has = function (name) {
    return !["subgroups", "shader-f16"].includes(name) && has.call(this, name);
  };
  Object.defineProperty(GPU.prototype, "wgslLanguageFeatures", { value: new Set() });
  const create = GPUDevice.prototype.createShaderModule;
  GPUDevice.prototype.createShaderModule = function ({ code, ...rest }) {
    return create.call(this, { ...rest, code: code.replace(/dot4I8Packed|pack4xI8/g, "unknown") });
  };
}

export function bindingLimit(value) {
  const { get } = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, "limits");
  Object.defineProperty(GPUAdapter.prototype, "limits", {
    get() {
      return Object.defineProperty(get.call(this), "maxStorageBufferBindingSize", { value });
    },
  });
}

export function changedShader(text, replacement) {
  const create = GPUDevice.prototype.createShaderModule;
  GPUDevice.prototype.createShaderModule = function ({ code, ...rest }) {
    return create.call(this, { ...rest, code: code.replace(text, replacement) });
  };
}

/** Launches of the pipelines whose label starts with `name` do nothing, and nothing says so. */
export function skippedLaunches(name) {
  const { setPipeline, dispatchWorkgroups } = GPUComputePassEncoder.prototype;
  GPUComputePassEncoder.prototype.setPipeline = function (pipeline) {
    this.isSkipped = pipeline.label.startsWith(name);
    setPipeline.call(this, pipeline);
  };
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (...sizes) {
    if (!this.isSkipped) dispatchWorkgroups.apply(this, sizes);
  };
}

/** As in Safari, errors reach only those who call `addEventListener`. */
export function noErrorAttribute() {
  delete GPUDevice.prototype.onuncapturederror;
}

/** As in Firefox, reads end only on the ticks of a timer. */
export function slowReads(period) {
  const map = GPUBuffer.prototype.mapAsync;
  let tick;
  const nextTick = () => {
    tick ??= new Promise((resolve) => setTimeout(resolve, period)).then(() => {
      tick = undefined;
    });
    return tick;
  };
  GPUBuffer.prototype.mapAsync = function (...args) {
    return map.apply(this, args).then(nextTick);
  };
}

/**
 * Lets the page break the device. It posts `{ fault, after }` on the channel "faults", and gets an
 * answer. The fault strikes after that many more submits. With `onNext`, they are counted from when
 * the model has been loaded again.
 */
export function faults() {
  const [{ requestDevice }, { submit }] = [GPUAdapter.prototype, GPUQueue.prototype];
  let device;
  let due;
  let isGone = false;
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    if (isGone) throw new DOMException("The GPU is gone.", "OperationError");
    device = await requestDevice.call(this, descriptor);
    return device;
  };
  const raise = (error) =>
    device.dispatchEvent(new GPUUncapturedErrorEvent("uncapturederror", { error }));
  const strikes = {
    lost: () => device.destroy(),
    gone() {
      isGone = true;
      device.destroy();
    },
    back() {
      isGone = false;
    },
    memory: () => setTimeout(raise, 0, new GPUOutOfMemoryError("No room.")),
    internal: () => setTimeout(raise, 0, new GPUInternalError("The driver gave up.")),
    dropped: () => "skip",
    nonsense() {
      const { getMappedRange } = GPUBuffer.prototype;
      GPUBuffer.prototype.getMappedRange = function (...range) {
        GPUBuffer.prototype.getMappedRange = getMappedRange;
        // After the stamp comes the token, which the shader sets to this for logits that are NaN.
        return new Float32Array(getMappedRange.apply(this, range)).fill(-2, 1, 2).buffer;
      };
    },
  };
  const strike = () => {
    if (!due || due.onNext || due.after-- > 0) return undefined;
    const { fault } = due;
    due = undefined;
    return strikes[fault]();
  };
  GPUQueue.prototype.submit = function (work) {
    if (strike() !== "skip") submit.call(this, work);
  };
  const post = self.postMessage;
  self.postMessage = (message, options) => {
    if (due && message.type === "moved") due.onNext = false;
    post(message, options);
  };
  const channel = new BroadcastChannel("faults");
  channel.onmessage = ({ data }) => {
    due = data;
    strike();
    setTimeout(() => channel.postMessage("set"), 50);
  };
}

/**
 * Counts what the worker asks of WebGPU. A step is all of that up to a read-back. A message on the
 * channel "counts" is answered with the steps since the last one, and the state of the buffers.
 */
export function counted() {
  const none = { launches: 0, submits: 0, bytesRead: 0, buffers: 0, pipelines: 0, bindGroups: 0 };
  const state = { bufferBytes: 0, largestBuffer: 0 };
  const steps = [];
  let [step, reading] = [{ ...none }, 0];
  const watch = (type, method, note) => {
    const original = type.prototype[method];
    type.prototype[method] = function (...args) {
      const result = original.apply(this, args);
      note(this, args, result);
      return result;
    };
  };
  watch(GPUComputePassEncoder, "dispatchWorkgroups", () => step.launches++);
  watch(GPUQueue, "submit", () => step.submits++);
  watch(GPUDevice, "createBindGroup", () => step.bindGroups++);
  watch(GPUDevice, "createComputePipeline", () => step.pipelines++);
  watch(GPUDevice, "createComputePipelineAsync", () => step.pipelines++);
  watch(GPUDevice, "createBuffer", (_, [{ size }]) => {
    step.buffers++;
    state.bufferBytes += size;
    state.largestBuffer = Math.max(state.largestBuffer, size);
  });
  watch(GPUBuffer, "destroy", ({ size }) => {
    state.bufferBytes -= size;
  });
  watch(GPUBuffer, "mapAsync", (buffer, [, , size], done) => {
    steps.push({ ...step, bytesRead: size ?? buffer.size, readsUnderWay: ++reading });
    step = { ...none };
    done.finally(() => reading--).catch(() => {});
  });
  const channel = new BroadcastChannel("counts");
  channel.onmessage = () => channel.postMessage({ ...state, steps: steps.splice(0) });
}

/** `pkg/src/worker/device/adapter.ts`, for pages that open a device without the library. */
export function webgpuModule() {
  const entryPoints = [join(root, "pkg/src/worker/device/adapter.ts")];
  return buildSync({ entryPoints, bundle: true, format: "esm", write: false }).outputFiles[0]
    .contents;
}
