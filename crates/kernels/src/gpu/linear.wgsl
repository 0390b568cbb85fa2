// One invocation computes four outputs of four rows.

struct Arguments {
    matrix: Matrix,
    rows: u32,
    has_bias: u32,
    activation: u32,
    has_residual: u32,
}

// The values of `Activation`.
const GELU = 1u;
const GELU_TANH = 2u;
const SWIGLU = 3u;

@group(0) @binding(3) var<storage, read> x: array<f32>;
@group(0) @binding(4) var<storage, read> bias: array<f32>;
@group(0) @binding(5) var<storage, read> residual: array<f32>;

// Abramowitz and Stegun's formula 7.1.26 for erfc, whose exponential cannot overflow.
fn gelu(value: f32) -> f32 {
    let size = min(abs(value), 10.0);
    let t = 1.0 / (1.0 + 0.2316419 * size);
    let series = 0.2548296 + t * (-0.28449672 + t * (1.4214138 + t * (-1.4531521 + t * 1.0614054)));
    return max(value, 0.0) - 0.5 * size * t * series * exp(-0.5 * size * size);
}

fn sigmoid(value: f32) -> f32 {
    let small = select(exp(-min(abs(value), 60.0)), 0.0, abs(value) >= 60.0);
    return select(small, 1.0, value > 0.0) / (1.0 + small);
}

fn gelu_tanh(value: f32) -> f32 {
    let bounded = clamp(value, -20.0, 20.0);
    return value * sigmoid(bounded * (1.5957692 + 0.071354814 * bounded * bounded));
}

// Four inputs of a row, with zeros past its end.
fn inputs(row: u32, step: u32) -> vec4f {
    let columns = 4u * step + vec4u(0u, 1u, 2u, 3u);
    let at = row * args.matrix.inputs + min(columns, vec4u(args.matrix.inputs - 1u));
    let values = vec4f(x[at.x], x[at.y], x[at.z], x[at.w]);
    return select(vec4f(), values, columns < vec4u(args.matrix.inputs));
}

fn biased(quad: u32, sums: vec4f, i: u32) -> f32 {
    if args.has_bias != 0u {
        return sums[i] + bias[4u * quad + i];
    }
    return sums[i];
}

fn finish(row: u32, quad: u32, sums: vec4f) {
    if row >= args.rows {
        return;
    }
    let merged = select(1u, 2u, args.activation == SWIGLU);
    for (var i = 0u; i < min(4u, args.matrix.outputs - 4u * quad); i += merged) {
        let at = (row * args.matrix.outputs + 4u * quad + i) / merged;
        var value = biased(quad, sums, i);
        if args.activation == GELU {
            value = gelu(value);
        } else if args.activation == GELU_TANH {
            value = gelu_tanh(value);
        } else if args.activation == SWIGLU {
            value *= sigmoid(value) * biased(quad, sums, i + 1u);
        }
        if args.has_residual != 0u {
            value += residual[at];
        }
        out[at] = value;
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    let quads = (args.matrix.outputs + 3u) / 4u;
    let quad = index % quads;
    let row = index / quads * 4u;
    if row >= args.rows {
        return;
    }
    let first = first_vector(quad);
    let steps = (args.matrix.inputs + 3u) / 4u;
    let last = args.rows - 1u;
    var sums = mat4x4f();
    if row == last {
        for (var step = 0u; step < steps; step++) {
            sums[0] += weights(first, step) * inputs(row, step);
        }
    } else {
        for (var step = 0u; step < steps; step++) {
            sums += weights(first, step) * mat4x4f(
                inputs(row, step),
                inputs(row + 1u, step),
                inputs(min(row + 2u, last), step),
                inputs(min(row + 3u, last), step),
            );
        }
    }
    for (var i = 0u; i < 4u; i++) {
        finish(row + i, quad, sums[i]);
    }
}
