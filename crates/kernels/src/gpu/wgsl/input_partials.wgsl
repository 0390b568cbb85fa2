// Attention's rows, merged on the way from the partial results in `x`. Heads are whole quads.

fn prepare(rows: vec4u) {}

fn input(rows: vec4u, i: u32, column: u32) -> vec4f {
    if column >= args.inputs {
        return vec4f();
    }
    let quad = (rows[i] * args.inputs + column) / 4u;
    return merged(quad / args.head_quads, quad % args.head_quads);
}
