// A tile's operands as f32. Together they fill the 16 KiB that a workgroup is sure to have.

@group(0) @binding(4) var<storage, read> x: array<vec4f>;

// Each row's eight steps, and each input's quads.
var<workgroup> inputs: array<vec4f, TILE_ROWS * 8u>;
var<workgroup> weights: array<vec4f, 32u * TILE_QUADS>;

fn stage_square(at: u32, square: mat4x4f, scale: vec4f) {
    weights[at] = square[0] * scale;
    weights[at + TILE_QUADS] = square[1] * scale;
    weights[at + 2u * TILE_QUADS] = square[2] * scale;
    weights[at + 3u * TILE_QUADS] = square[3] * scale;
}

fn stage(first_row: u32, quad: u32, block: u32) {
    for (var i = lane; i < TILE_ROWS * 8u; i += WORKGROUP) {
        let row = min(first_row + i / 8u, args.rows - 1u);
        inputs[i] = four(row * args.inputs, args.inputs, 32u * block + i % 8u * 4u);
    }
    let index = lane / TILE_QUADS;
    if index < 4u {
        let own = octet(quad, 4u * block + index);
        let at = 8u * index * TILE_QUADS + lane % TILE_QUADS;
        stage_square(at, own.early, own.scale);
        stage_square(at + 4u * TILE_QUADS, own.late, own.scale);
    }
}

fn four_rows(at: u32) -> mat4x4f {
    return mat4x4f(inputs[at], inputs[at + 8u], inputs[at + 16u], inputs[at + 24u]);
}

fn multiply(upper: ptr<function, mat4x4f>, lower: ptr<function, mat4x4f>, row: u32, quad: u32) {
    for (var step = 0u; step < 8u; step++) {
        let at = 4u * step * TILE_QUADS + quad;
        let square = mat4x4f(
            weights[at],
            weights[at + TILE_QUADS],
            weights[at + 2u * TILE_QUADS],
            weights[at + 3u * TILE_QUADS],
        );
        *upper = add_products(*upper, square, four_rows(8u * row + step));
        *lower = add_products(*lower, square, four_rows(8u * row + 32u + step));
    }
}
