// One invocation gives one dimension of one head.

struct Arguments {
    rows: u32,
    columns: u32,
    query_heads: u32,
    key_heads: u32,
    width: u32,
    turned: u32,
    is_interleaved: u32,
    has_gains: u32,
    epsilon: f32,
}

@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read> angles: array<f32>;
@group(0) @binding(4) var<storage, read> gains: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    if index >= args.rows * args.columns {
        return;
    }
    let head = index % args.columns / args.width;
    if head >= args.query_heads + args.key_heads {
        out[index] = x[index];
        return;
    }
    let dimension = index % args.width;
    let start = index - dimension;
    let pairs = args.turned / 2u;
    let is_interleaved = args.is_interleaved != 0u;
    let is_second = select(dimension >= pairs, dimension % 2u == 1u, is_interleaved);
    let twin = select((dimension + pairs) % args.turned, dimension ^ 1u, is_interleaved);
    let both = vec2u(dimension, min(twin, args.width - 1u));
    var values = vec2f(x[start + both.x], x[start + both.y]);
    if args.has_gains != 0u {
        var squares = 0.0;
        for (var i = 0u; i < args.width; i++) {
            squares += x[start + i] * x[start + i];
        }
        let gain = both + select(0u, args.width, head >= args.query_heads);
        values *= inverseSqrt(squares / f32(args.width) + args.epsilon);
        values *= vec2f(gains[gain.x], gains[gain.y]);
    }
    out[index] = values.x;
    if dimension < args.turned {
        let pair = select(dimension % pairs, dimension / 2u, is_interleaved);
        let angle = index / args.columns * args.turned + pair;
        let sine = select(-angles[angle + pairs], angles[angle + pairs], is_second);
        out[index] = values.x * angles[angle] + values.y * sine;
    }
}
