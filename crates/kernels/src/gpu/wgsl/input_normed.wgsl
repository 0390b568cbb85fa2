// The rows of `x`, normalized on the way. WebGPU allows only eight storage buffers, so the norm's
// bias takes the binding of the residual.

@group(0) @binding(8) var<storage, read> gains: array<vec4f>;

// A lane for each row.
var<private> means: vec4f;
var<private> inverses: vec4f;

fn centred(rows: vec4u, i: u32, column: u32) -> vec4f {
    let values = four(rows[i] * args.inputs, args.inputs, column) - means[i];
    return select(vec4f(), values, column + LANES < vec4u(args.inputs));
}

fn prepare(rows: vec4u) {
    if args.is_centred != 0u {
        var sums = vec4f();
        for (var column = 4u * lane; column < args.inputs; column += 4u * WORKGROUP) {
            unroll i in ROWS {
                sums[i] += dot(centred(rows, i, column), vec4f(1.0));
            }
        }
        means = reduce(SUM, sums) / f32(args.inputs);
    }
    var squares = vec4f();
    for (var column = 4u * lane; column < args.inputs; column += 4u * WORKGROUP) {
        unroll i in ROWS {
            let values = centred(rows, i, column);
            squares[i] += dot(values, values);
        }
    }
    inverses = inverseSqrt(reduce(SUM, squares) / f32(args.inputs) + args.epsilon);
}

fn input(rows: vec4u, i: u32, column: u32) -> vec4f {
    let at = min(column + LANES, vec4u(args.inputs - 1u));
    var values = centred(rows, i, column) * inverses[i] * gains[at.x / 4u];
    if args.has_shift != 0u {
        values += vec4f(residual[at.x], residual[at.y], residual[at.z], residual[at.w]);
    }
    return select(vec4f(), values, column + LANES < vec4u(args.inputs));
}
