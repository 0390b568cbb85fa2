/** What the steps of a load pass along. */

import type { ModelFiles } from "../../wasm/cpu/cpu.js";
import type { Location, ModelOptions } from "../protocol.js";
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
  /** The most memory on the CPU, apart from the input of calls. */
  bytes: number;
  /** A call takes the CPU less time than a few slow reads from a GPU do. */
  isSmall: boolean;
  /** The name of what a load on the CPU precomputes, and can save for the next. */
  precomputes?: string;
}

/** It throws unless the model serves the task, and fits. */
export function estimateOf(open: Opener, reader: DeviceBindings): Estimate {
  using files = open(reader);
  return files.estimate();
}
