struct Arguments {
    matrix: Matrix,
    rows: u32,
    has_added: u32,
    outputs: array<u32>,
}

@group(0) @binding(3) var<storage, read> added: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    if index < args.rows * args.matrix.inputs {
        let output = args.outputs[index / args.matrix.inputs];
        let input = index % args.matrix.inputs;
        var square = weights(first_vector(output / 4u), input / 4u);
        out[index] = square[input % 4u][output % 4u];
        if args.has_added != 0u {
            out[index] += added[index];
        }
    }
}
