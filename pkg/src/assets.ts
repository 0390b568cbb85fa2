import type { Assets } from "./protocol.js";

/** The package's own files. Bundlers copy a file that is named in exactly this form. */
export function assets(): Assets & { worker: string; capture: string } {
  return {
    worker: new URL("./worker.js", import.meta.url).href,
    capture: new URL("./capture.js", import.meta.url).href,
    media: new URL("./media.js", import.meta.url).href,
    modules: {
      cpu: {
        js: new URL("./cpu.js", import.meta.url).href,
        wasm: new URL("./cpu.wasm", import.meta.url).href,
      },
      "cpu-relaxed": {
        js: new URL("./cpu-relaxed.js", import.meta.url).href,
        wasm: new URL("./cpu-relaxed.wasm", import.meta.url).href,
      },
      template: {
        js: new URL("./template.js", import.meta.url).href,
        wasm: new URL("./template.wasm", import.meta.url).href,
      },
      grammar: {
        js: new URL("./grammar.js", import.meta.url).href,
        wasm: new URL("./grammar.wasm", import.meta.url).href,
      },
      webgpu: {
        js: new URL("./webgpu.js", import.meta.url).href,
        wasm: new URL("./webgpu.wasm", import.meta.url).href,
      },
    },
  };
}
