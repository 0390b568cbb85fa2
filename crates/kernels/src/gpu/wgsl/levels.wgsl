// Rounds each block of 32 inputs to signed bytes. A block becomes three vectors: two of levels, and
// one that starts with a level's worth and the levels' sum, as f32.

struct Arguments {
    groups: u32,
    list: u32,
    rows: u32,
    inputs: u32,
}

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@group(0) @binding(3) var<storage, read> x: array<vec4f>;

fn run(group: u32) {
    let blocks = (args.inputs + 31u) / 32u;
    let index = group * WORKGROUP + lane;
    if index >= args.rows * blocks {
        return;
    }
    var steps: array<vec4f, 8>;
    var sizes = vec4f(1e-30);
    unroll step in 8 {
        let column = index % blocks * 32u + 4u * step;
        steps[step] = four(index / blocks * args.inputs, args.inputs, column);
        sizes = max(sizes, abs(steps[step]));
    }
    let largest = max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
    var sums = vec4f();
    unroll step in 8 {
        let rounded = round(steps[step] * (127.0 / largest));
        out[12u * index + step] = pack4xI8(vec4i(rounded));
        sums += rounded;
    }
    out[12u * index + 8u] = bitcast<u32>(largest / 127.0);
    out[12u * index + 9u] = bitcast<u32>(dot(sums, vec4f(1.0)));
}
