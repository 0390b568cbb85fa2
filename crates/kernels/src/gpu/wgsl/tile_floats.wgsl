// A tile's operands as f32. A block is eight steps of four inputs.

@group(0) @binding(4) var<storage, read> x: array<vec4f>;

// Each step's rows, and each input's quads.
var<workgroup> inputs: array<vec4f, 8u * TILE_ROWS>;
var<workgroup> weights: array<vec4f, 32u * TILE_QUADS>;

fn stage(first_row: u32, quad: u32, block: u32) {
    unroll i in STAGED_ROWS {
        let row = lane / 8u + 16u * i;
        let start = min(first_row + row, args.rows - 1u) * args.inputs;
        inputs[lane % 8u * TILE_ROWS + row] = four(start, args.inputs, 32u * block + lane % 8u * 4u);
    }
    let step = lane / TILE_QUADS;
    let own = square(quad, 4u * block + step / 2u, step % 2u);
    unroll i in 4 {
        weights[(4u * step + i) * TILE_QUADS + lane % TILE_QUADS] = own.weights[i] * own.scale;
    }
}

fn multiply(row: u32, quad: u32) {
    unroll step in 8 {
        let at = 4u * step * TILE_QUADS + quad + TILE_QUADS * LANES;
        let own = mat4x4f(weights[at.x], weights[at.y], weights[at.z], weights[at.w]);
        unroll i in OWN_ROWS {
            sums[i] = add_product(sums[i], own, inputs[step * TILE_ROWS + row + 8u * i]);
        }
    }
}
