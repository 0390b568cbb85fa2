// A tile's operands as bytes, for the packed dot product. `levels.wgsl` has made its inputs.

const DEPTH = 32u;

@group(0) @binding(4) var<storage, read> levels: array<vec4u>;

// Each row's three vectors, and the quads of eight steps and then of the headers.
var<workgroup> inputs: array<vec4u, TILE_ROWS * 3u>;
var<workgroup> weights: array<vec4u, 9u * TILE_QUADS>;

fn stage(first_row: u32, quad: u32, input: u32) {
    let block = input / DEPTH;
    let blocks = (args.inputs + 31u) / 32u;
    for (var i = lane; i < TILE_ROWS * 3u; i += WORKGROUP) {
        let row = min(first_row + i / 3u, args.rows - 1u);
        inputs[i] = levels[(row * blocks + block) * 3u + i % 3u];
    }
    let header = header_of(quad, block);
    let step = lane / TILE_QUADS;
    if PRECISION == Q8 {
        weights[lane] = words[header + 2u + 2u * step];
    } else {
        let pair = words[header + 2u + step / 2u * 2u];
        weights[lane] = (pair >> vec4u(step % 2u * 4u)) & vec4u(0x0f0f0f0fu);
    }
    if step == 0u {
        weights[8u * TILE_QUADS + lane] = words[header];
    }
}

fn dots(quants: vec4u, input: u32) -> vec4i {
    return vec4i(
        dot4I8Packed(quants.x, input),
        dot4I8Packed(quants.y, input),
        dot4I8Packed(quants.z, input),
        dot4I8Packed(quants.w, input),
    );
}

fn one_row(row: u32, steps: array<vec4u, 8>, scale: vec4f, zero: vec4f) -> vec4f {
    let early = inputs[3u * row];
    let late = inputs[3u * row + 1u];
    let unit_and_sum = bitcast<vec4f>(inputs[3u * row + 2u]);
    var sums = vec4f(
        dots(steps[0], early.x) + dots(steps[1], early.y) + dots(steps[2], early.z)
            + dots(steps[3], early.w) + dots(steps[4], late.x) + dots(steps[5], late.y)
            + dots(steps[6], late.z) + dots(steps[7], late.w)
    );
    if PRECISION != Q8 {
        sums -= zero * unit_and_sum.y;
    }
    return sums * (scale * unit_and_sum.x);
}

fn four_rows(row: u32, steps: array<vec4u, 8>, scale: vec4f, zero: vec4f) -> mat4x4f {
    return mat4x4f(
        one_row(row, steps, scale, zero),
        one_row(row + 1u, steps, scale, zero),
        one_row(row + 2u, steps, scale, zero),
        one_row(row + 3u, steps, scale, zero),
    );
}

fn multiply(upper: ptr<function, mat4x4f>, lower: ptr<function, mat4x4f>, row: u32, quad: u32) {
    var steps: array<vec4u, 8>;
    for (var step = 0u; step < 8u; step++) {
        steps[step] = weights[step * TILE_QUADS + quad];
    }
    let header = weights[8u * TILE_QUADS + quad];
    *upper += four_rows(row, steps, scale_of(header), zero_of(header));
    *lower += four_rows(row + 4u, steps, scale_of(header), zero_of(header));
}
