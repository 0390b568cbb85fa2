// Reads the panels that `matrix.rs` packs. A vector holds one word of each of four outputs.

struct Matrix {
    outputs: u32,
    inputs: u32,
    panel_words: u32,
    quantised: u32,
}

@group(0) @binding(2) var<storage, read> words: array<vec4i>;

// The first vector of outputs `4 * quad` and up. Their later vectors follow two apart.
fn first_vector(quad: u32) -> u32 {
    return quad / 2u * (args.matrix.panel_words / 4u) + quad % 2u;
}

// The weights of four outputs (rows) for inputs `4 * step` and up (columns).
fn weights(first: u32, step: u32) -> mat4x4f {
    if args.matrix.quantised == 0u {
        let last = first + 2u * (args.matrix.inputs - 1u);
        let at = first + 8u * step;
        return mat4x4f(
            bitcast<vec4f>(words[at]),
            bitcast<vec4f>(words[min(at + 2u, last)]),
            bitcast<vec4f>(words[min(at + 4u, last)]),
            bitcast<vec4f>(words[min(at + 6u, last)]),
        );
    }
    let header = first + step / 8u * 18u;
    let scale = bitcast<vec4f>(words[header] & vec4i(-8192));
    let quants = words[header + 2u + step % 8u * 2u];
    let sign = vec4u(24u);
    return mat4x4f(
        scale * vec4f((quants << vec4u(24u)) >> sign),
        scale * vec4f((quants << vec4u(16u)) >> sign),
        scale * vec4f((quants << vec4u(8u)) >> sign),
        scale * vec4f(quants >> sign),
    );
}
