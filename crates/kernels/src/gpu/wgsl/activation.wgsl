// The values of `Activation`.
const GELU = 1u;
const GELU_TANH = 2u;
const RELU = 3u;
const SILU = 4u;
const SWIGLU = 5u;
const GEGLU = 6u;
const GATED_TANH = 7u;
const GLU = 8u;

fn sigmoid(value: vec4f) -> vec4f {
    let far = vec4f(60.0);
    let small = select(exp(-min(abs(value), far)), vec4f(), abs(value) >= far);
    return select(small, vec4f(1.0), value > vec4f()) / (1.0 + small);
}
