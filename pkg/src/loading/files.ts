/** What the steps of a load pass along. */

import type { ModelFiles } from "../../wasm/cpu/cpu.js";
import type { Location, ModelOptions } from "../protocol.js";
import type { Workload } from "../worker/device/rule.js";
import type { DeviceBindings } from "../worker/modules.js";
import type { Progress } from "./progress.js";

export interface LoadContext {
  location: Location;
  options: ModelOptions;
  /** The instance that checks and converts files. */
  reader: DeviceBindings;
  progress: Progress;
}

/** Opens a model's files in an instance, as often as is needed. */
export type Opener = (bindings: DeviceBindings) => ModelFiles;

/** What a load would make of a model. */
export interface Estimate {
  dtype: string;
  /** What `"auto"` means for these files. */
  autoDtype: string;
  /** The most that the memory of its instance on the CPU must be able to grow to. */
  bytes: number;
  /** With nothing measured, it runs on the CPU. */
  isSmall: boolean;
  /** The name of what a load precomputes, and can save for the next. */
  precomputes?: string;
  workload: Workload;
}

/** It throws unless the model serves the task, and fits. */
export function estimateOf(open: Opener, reader: DeviceBindings): Estimate {
  using files = open(reader);
  return files.estimate();
}
