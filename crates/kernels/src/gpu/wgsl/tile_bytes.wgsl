// A tile's operands as bytes, for the packed dot product. `levels.wgsl` has made its inputs.

@group(0) @binding(4) var<storage, read> levels: array<vec4u>;

// The rows of eight steps, then of the levels' worth and of their sum. An invocation's rows lie together.
var<workgroup> inputs: array<u32, 12u * TILE_ROWS>;
// The quads of eight steps, and then of the headers.
var<workgroup> weights: array<vec4u, 9u * TILE_QUADS>;

fn stage(first_row: u32, quad: u32, block: u32) {
    let blocks = (args.inputs + 31u) / 32u;
    for (var i = lane; i < TILE_ROWS * 3u; i += WORKGROUP) {
        let row = min(first_row + i / 3u, args.rows - 1u);
        let own = levels[(row * blocks + block) * 3u + i % 3u];
        let place = i / 3u % 8u * OWN_ROWS + i / 3u / 8u;
        unroll word in 4 {
            inputs[(i % 3u * 4u + word) * TILE_ROWS + place] = own[word];
        }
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

fn multiply(row: u32, quad: u32) {
    var whole: array<vec4i, OWN_ROWS>;
    // Unrolled, this would keep all eight steps' weights in registers at once.
    for (var step = 0u; step < 8u; step++) {
        let quants = weights[step * TILE_QUADS + quad];
        unroll i in OWN_ROWS {
            whole[i] += dots(quants, inputs[step * TILE_ROWS + row * OWN_ROWS + i]);
        }
    }
    let header = weights[8u * TILE_QUADS + quad];
    unroll i in OWN_ROWS {
        let at = 8u * TILE_ROWS + row * OWN_ROWS + i;
        var own = vec4f(whole[i]);
        if PRECISION != Q8 {
            own -= zero_of(header) * bitcast<f32>(inputs[at + TILE_ROWS]);
        }
        sums[i] += own * (scale_of(header) * bitcast<f32>(inputs[at]));
    }
}
