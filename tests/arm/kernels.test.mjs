// Every check of the kernels, in both engines and both SIMD variants.

import { test } from "node:test";
import { checkKernels, ENGINES } from "./engines.mjs";

for (const engine of ENGINES) {
  for (const simd of ["relaxed", "simd128"]) {
    test(`the kernels agree with their references in ${engine}, with ${simd}`, async (t) => {
      for (const binary of ["sotto_kernels", "ops"]) {
        const { length } = await checkKernels({ engine, simd }, binary);
        t.diagnostic(`${length} checks of ${binary}`);
      }
    });
  }
}
