/** Only `tsc` reads this. A platform is a module, so that a bundle holds just the parts that it uses. */

import * as browser from "./browser/index.js";
import * as node from "./node/index.js";
import type { Platform } from "./types.js";

export const platforms: Platform[] = [browser, node];
