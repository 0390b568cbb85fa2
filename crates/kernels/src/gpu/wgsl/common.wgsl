// Precedes every shader. Each has a `WORKGROUP` size, a function `run`, and `Arguments` that start
// with `groups` and `list`. Its own bindings are from 2 on. `unroll.rs` expands `unroll` loops.

@group(0) @binding(0) var<uniform> args: Arguments;
@group(0) @binding(1) var<storage, read> lists: array<u32>;

// The values of `Precision`.
const F32 = 0u;
const F16 = 1u;
const Q8 = 2u;

const LANES = vec4u(0u, 1u, 2u, 3u);

// WGSL does not promise infinities.
const LOWEST = -3.0e38;

// This invocation's place in its workgroup.
var<private> lane: u32;

// A word of this launch's list.
fn list(index: u32) -> u32 {
    return lists[args.list + index];
}
