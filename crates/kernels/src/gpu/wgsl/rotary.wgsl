// Reads the heads of `x`, whose rows end with their keys and then their values.

@group(0) @binding(5) var<storage, read> angles: array<f32>;
@group(0) @binding(6) var<storage, read> gains: array<f32>;

fn values_start(row: u32, kv_head: u32) -> u32 {
    return (row + 1u) * args.stride - (args.all_heads - args.first_head - kv_head) * WIDTH;
}

// A quad of the head that begins at `start` in `x`, and whose gains begin at `first_gain`.
fn rotated(row: u32, start: u32, quad: u32, first_gain: u32) -> vec4f {
    var values = four(start, WIDTH, 4u * quad);
    if args.turned == 0u {
        return values;
    }
    var inverse = 1.0;
    if args.has_gains != 0u {
        var squares = 0.0;
        for (var i = 0u; i < QUADS; i++) {
            let some = four(start, WIDTH, 4u * i);
            squares += dot(some, some);
        }
        inverse = inverseSqrt(squares / f32(WIDTH) + args.epsilon);
    }
    let pairs = args.turned / 2u;
    let is_interleaved = args.is_interleaved != 0u;
    unroll i in 4 {
        let dimension = min(4u * quad + i, WIDTH - 1u);
        let is_second = select(dimension >= pairs, dimension % 2u == 1u, is_interleaved);
        let other = select(dimension + pairs, dimension - pairs, is_second);
        let twin = min(select(other, dimension ^ 1u, is_interleaved), WIDTH - 1u);
        var both = inverse * vec2f(values[i], value_at(start + twin));
        if args.has_gains != 0u {
            both *= vec2f(gains[first_gain + dimension], gains[first_gain + twin]);
        }
        if dimension < args.turned {
            let at = row * args.turned + select(min(dimension, twin), dimension / 2u, is_interleaved);
            let sine = select(-angles[at + pairs], angles[at + pairs], is_second);
            both.x = both.x * angles[at] + both.y * sine;
        }
        values[i] = select(0.0, both.x, 4u * quad + i < WIDTH);
    }
    return values;
}
