// What every form of the linear layer does with its sums. Quads are counted within `words`, which
// holds `quads` of them, from the layer's `first_output` on.

struct Arguments {
    groups: u32,
    list: u32,
    inputs: u32,
    panel_words: u32,
    first_output: u32,
    quads: u32,
    outputs: u32,
    rows: u32,
    has_bias: u32,
    activation: u32,
    has_residual: u32,
    // For `input_normed.wgsl`.
    is_centred: u32,
    has_shift: u32,
    epsilon: f32,
    // For `merge.wgsl`.
    splits: u32,
    head_quads: u32,
}

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> words: array<vec4u>;
@group(0) @binding(5) var<storage, read> bias: array<vec4f>;
@group(0) @binding(6) var<storage, read> residual: array<f32>;

// Abramowitz and Stegun's formula 7.1.26 for erfc, whose exponential cannot overflow.
fn gelu(value: vec4f) -> vec4f {
    let size = min(abs(value), vec4f(10.0));
    let t = 1.0 / (1.0 + 0.2316419 * size);
    let series = 0.2548296 + t * (-0.28449672 + t * (1.4214138 + t * (-1.4531521 + t * 1.0614054)));
    return max(value, vec4f()) - 0.5 * size * t * series * exp(-0.5 * size * size);
}

fn gelu_tanh(value: vec4f) -> vec4f {
    let bounded = clamp(value, vec4f(-20.0), vec4f(20.0));
    return value * sigmoid(bounded * (1.5957692 + 0.071354814 * bounded * bounded));
}

fn finish(row: u32, quad: u32, sums: vec4f) {
    let output = args.first_output + 4u * quad;
    if row >= args.rows || quad >= args.quads || output >= args.outputs {
        return;
    }
    var values = sums;
    if args.has_bias != 0u {
        values += bias[output / 4u];
    }
    let merged = u32(args.activation >= SWIGLU);
    var activated = select(values, values.xzxz, merged != 0u);
    var factors = values.ywyw;
    if args.activation == GELU {
        activated = gelu(activated);
    } else if args.activation == GELU_TANH || args.activation == GEGLU {
        activated = gelu_tanh(activated);
    } else if args.activation == RELU {
        activated = max(activated, vec4f());
    } else if args.activation == SILU || args.activation == SWIGLU {
        activated *= sigmoid(activated);
    } else if args.activation == GATED_TANH {
        let both = sigmoid(vec4f(2.0 * values.xz, values.yw));
        activated = 2.0 * both.xyxy - 1.0;
        factors = both.zwzw;
    } else if args.activation == GLU {
        factors = sigmoid(factors);
    }
    values = select(activated, activated * factors, merged != 0u);
    let at = (row * args.outputs + output) >> merged;
    unroll i in 4 {
        if i < (min(4u, args.outputs - output) >> merged) {
            var value = values[i];
            if args.has_residual != 0u {
                value += residual[at + i];
            }
            out[at + i] = value;
        }
    }
}
