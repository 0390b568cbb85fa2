// A matmul that computes its own input also writes it out, since it may have other readers.

@group(0) @binding(7) var<storage, read_write> kept: array<f32>;

fn keep(row: u32, column: u32, values: vec4f) {
    unroll i in 4 {
        if column + i < args.inputs {
            kept[row * args.inputs + column + i] = values[i];
        }
    }
}
