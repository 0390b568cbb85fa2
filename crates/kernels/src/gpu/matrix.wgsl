// Reads the panels that `matrix/layout.rs` describes. A vector holds one word of each of four outputs.

struct Matrix {
    outputs: u32,
    inputs: u32,
    panel_words: u32,
    precision_kind: u32,
}

// The values of `Precision`.
const F32 = 0u;
const F16 = 1u;
const Q8 = 2u;

@group(0) @binding(2) var<storage, read> words: array<vec4i>;

// The first vector of outputs `4 * quad` and up. Their later vectors follow two apart.
fn first_vector(quad: u32) -> u32 {
    return quad / 2u * (args.matrix.panel_words / 4u) + quad % 2u;
}

// The f16 values in the high halves of some words. None of them is subnormal.
fn widen(halves: vec4i) -> vec4f {
    let moved = (halves >> vec4u(3u)) & vec4i(bitcast<i32>(0x8fffe000u));
    // Adding to the exponent, unlike multiplying, cannot be reordered into an underflow.
    let is_zero = (moved << vec4u(1u)) == vec4i();
    return select(bitcast<vec4f>(moved + vec4i(112i << 23u)), vec4f(), is_zero);
}

// The weights of four outputs (rows) for inputs `4 * step` and up (columns).
fn weights(first: u32, step: u32) -> mat4x4f {
    let kind = args.matrix.precision_kind;
    if kind == F32 {
        let at = first + 8u * step;
        return mat4x4f(
            bitcast<vec4f>(words[at]),
            bitcast<vec4f>(words[at + 2u]),
            bitcast<vec4f>(words[at + 4u]),
            bitcast<vec4f>(words[at + 6u]),
        );
    }
    if kind == F16 {
        let factor = bitcast<vec4f>(words[first]);
        let early = words[first + 2u + 4u * step];
        let late = words[first + 4u + 4u * step];
        return mat4x4f(
            factor * widen(early << vec4u(16u)),
            factor * widen(early),
            factor * widen(late << vec4u(16u)),
            factor * widen(late),
        );
    }
    let header = first + step / 8u * select(10u, 18u, kind == Q8);
    let scale = bitcast<vec4f>(words[header] & vec4i(-8192));
    if kind == Q8 {
        let quants = words[header + 2u + step % 8u * 2u];
        let sign = vec4u(24u);
        return mat4x4f(
            scale * vec4f((quants << vec4u(24u)) >> sign),
            scale * vec4f((quants << vec4u(16u)) >> sign),
            scale * vec4f((quants << vec4u(8u)) >> sign),
            scale * vec4f(quants >> sign),
        );
    }
    let zero = vec4f((words[header] << vec4u(19u)) >> vec4u(19u)) / 128.0;
    let quants = words[header + 2u + step % 8u / 2u * 2u] >> vec4u(step % 2u * 4u);
    let nibble = vec4i(15);
    return mat4x4f(
        scale * (vec4f(quants & nibble) - zero),
        scale * (vec4f((quants >> vec4u(8u)) & nibble) - zero),
        scale * (vec4f((quants >> vec4u(16u)) & nibble) - zero),
        scale * (vec4f((quants >> vec4u(24u)) & nibble) - zero),
    );
}
