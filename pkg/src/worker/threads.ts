/** Chooses how many threads a model gets, and starts its helpers. */

import * as platform from "../platform/index.js";
import type { DeviceModule, LoadRequest } from "../protocol.js";
import { type HelperWorker, startHelperWorker } from "./helper-worker.js";
import type { Instance } from "./modules.js";
import { createPool, help, type Work } from "./pool.js";

const MOST_BY_DEFAULT = 8;
const HEADERS =
  "`Cross-Origin-Opener-Policy: same-origin` and `Cross-Origin-Embedder-Policy: require-corp`";

/** The one request that a helper gets. */
export interface HelpRequest {
  type: "help";
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  state: Int32Array;
  stack: number;
  thread: number;
}

function threadsWanted(asked: number | undefined): number {
  // The other half is usually slow cores, or second threads of the same ones.
  const usual = Math.min(Math.max(Math.floor(platform.cores() / 2), 2), MOST_BY_DEFAULT);
  return Math.min(asked ?? usual, platform.cores());
}

export const threadsToUse = ({ threads, poolState }: LoadRequest): number =>
  poolState ? threadsWanted(threads) : 1;

/**
 * Returns how many threads the module now has, and adds to `notes` why that is not more. `onAlone`
 * is called if the helpers fail later.
 */
export async function startThreads(
  { bindings, module, memory, exports }: Instance<DeviceModule>,
  { threads: asked, poolState: state }: LoadRequest,
  notes: string[],
  onAlone: () => void,
): Promise<number> {
  const [cores, threads] = [platform.cores(), threadsWanted(asked)];
  if (threads > 1 && !state) {
    notes.push(`One thread is used. For more, serve the page and its scripts with ${HEADERS}.`);
    return 1;
  }
  if (asked && asked > cores) notes.push(`Threads are limited to this device's cores: ${cores}.`);
  if (threads === 1 || !state) return 1;

  const start = (thread: number): Promise<HelperWorker | undefined> => {
    const stack = bindings.newStack();
    const request: HelpRequest = { type: "help", module, memory, state, stack, thread };
    return startHelperWorker("sotto-helper", request);
  };
  const helpers = await Promise.all(Array.from({ length: threads - 1 }, (_, at) => start(at + 1)));
  if (helpers.includes(undefined)) {
    for (const helper of helpers) helper?.end();
    notes.push("One thread is used, because this browser did not start the others.");
    return 1;
  }
  const goOnAlone = (): void => {
    notes.push("One thread is used, because another failed.");
    onAlone();
  };
  bindings.usePool(createPool(state, exports.work as Work, threads, memory, goOnAlone));
  return threads;
}

/** Runs a bare instance: the bindings' start-up would redo that of the model's thread. */
export function runHelper({ module, memory, state, stack, thread }: HelpRequest): void {
  const unavailable = (): never => {
    throw new Error("A helper thread has no bindings.");
  };
  const imports: Record<string, WebAssembly.ModuleImports> = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    imports[from] = { ...imports[from], [name]: kind === "memory" ? memory : unavailable };
  }
  function start(): Work {
    const { exports } = new WebAssembly.Instance(module, imports);
    (exports.__stack_pointer as WebAssembly.Global).value = stack;
    return exports.work as Work;
  }
  // One that cannot start fails now, and not in the middle of a pass.
  start();
  platform.postToParent("ready");
  help(state, start, thread);
}
