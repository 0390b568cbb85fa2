// The rows of `x` as they are.

fn prepare(rows: vec4u) {}

// Four values of `rows[i]`, from `column` on. Past its end they are zeros.
fn input(rows: vec4u, i: u32, column: u32) -> vec4f {
    return four(rows[i] * args.inputs, args.inputs, column);
}

fn keep(row: u32, column: u32, values: vec4f) {}
