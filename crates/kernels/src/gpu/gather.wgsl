struct Arguments {
    count: u32,
    width: u32,
    rows: array<u32>,
}

const ZEROS = 0xffffffffu;

@group(0) @binding(2) var<storage, read> x: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    if index < args.count * args.width {
        let row = args.rows[index / args.width];
        var value = 0.0;
        if row != ZEROS {
            value = x[row * args.width + index % args.width];
        }
        out[index] = value;
    }
}
