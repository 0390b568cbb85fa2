// One workgroup normalises one row.

struct Arguments {
    rows: u32,
    width: u32,
    is_centred: u32,
    has_bias: u32,
    epsilon: f32,
}

@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read> weight: array<f32>;
@group(0) @binding(4) var<storage, read> bias: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let row = group_index(at);
    if row >= args.rows {
        return;
    }
    let start = row * args.width;
    var sum = 0.0;
    for (var i = lane; i < args.width; i += WORKGROUP) {
        sum += x[start + i];
    }
    let mean = select(0.0, group_sum(lane, sum) / f32(args.width), args.is_centred != 0u);
    var squares = 0.0;
    for (var i = lane; i < args.width; i += WORKGROUP) {
        squares += (x[start + i] - mean) * (x[start + i] - mean);
    }
    let inverse = inverseSqrt(group_sum(lane, squares) / f32(args.width) + args.epsilon);
    for (var i = lane; i < args.width; i += WORKGROUP) {
        var value = (x[start + i] - mean) * inverse * weight[i];
        if args.has_bias != 0u {
            value += bias[i];
        }
        out[start + i] = value;
    }
}
