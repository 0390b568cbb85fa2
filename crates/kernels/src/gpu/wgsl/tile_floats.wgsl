// A tile's operands as f32.

const DEPTH = 16u;
const STEPS = DEPTH / 4u;

@group(0) @binding(4) var<storage, read> x: array<vec4f>;

// Each row's steps, and each input's quads.
var<workgroup> inputs: array<vec4f, TILE_ROWS * STEPS>;
var<workgroup> weights: array<vec4f, DEPTH * TILE_QUADS>;

fn stage_square(at: u32, square: mat4x4f, scale: vec4f) {
    weights[at] = square[0] * scale;
    weights[at + TILE_QUADS] = square[1] * scale;
    weights[at + 2u * TILE_QUADS] = square[2] * scale;
    weights[at + 3u * TILE_QUADS] = square[3] * scale;
}

fn stage(first_row: u32, quad: u32, input: u32) {
    for (var i = lane; i < TILE_ROWS * STEPS; i += WORKGROUP) {
        let row = min(first_row + i / STEPS, args.rows - 1u);
        inputs[i] = four(row * args.inputs, args.inputs, input + i % STEPS * 4u);
    }
    let index = lane / TILE_QUADS;
    if index < DEPTH / 8u {
        let own = octet(quad, input / 8u + index);
        let at = 8u * index * TILE_QUADS + lane % TILE_QUADS;
        stage_square(at, own.early, own.scale);
        stage_square(at + 4u * TILE_QUADS, own.late, own.scale);
    }
}

fn four_rows(row: u32, step: u32) -> mat4x4f {
    let at = STEPS * (row + vec4u(0u, 1u, 2u, 3u)) + step;
    return mat4x4f(inputs[at.x], inputs[at.y], inputs[at.z], inputs[at.w]);
}

fn multiply(upper: ptr<function, mat4x4f>, lower: ptr<function, mat4x4f>, row: u32, quad: u32) {
    for (var step = 0u; step < STEPS; step++) {
        let at = 4u * step * TILE_QUADS + quad;
        let square = mat4x4f(
            weights[at],
            weights[at + TILE_QUADS],
            weights[at + 2u * TILE_QUADS],
            weights[at + 3u * TILE_QUADS],
        );
        *upper = add_products(*upper, square, four_rows(row, step));
        *lower = add_products(*lower, square, four_rows(row + 4u, step));
    }
}
