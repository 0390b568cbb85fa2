// The kernels' exact checks of the relaxed dot product, whose second operand ARM reads as signed and
// x86 as unsigned.

import { test } from "node:test";
import { checkKernels, ENGINES } from "./engines.mjs";

const CHECKS = [
  ["sotto_kernels", "every_form_gives_the_exact_sums"],
  ["ops", "linear_is_exact_on_whole_levels"],
  ["ops", "linear_holds_the_largest_sums"],
];

for (const engine of ENGINES) {
  for (const [binary, filter] of CHECKS) {
    test(`${filter}, in ${engine}`, () =>
      checkKernels({ engine, simd: "relaxed" }, binary, filter));
  }
}
