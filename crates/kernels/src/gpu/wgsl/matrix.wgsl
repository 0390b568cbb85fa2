// Reads the panels that `matrix/layout.rs` describes, from the shader's `words`. A vector holds one
// word of each of four outputs, which are a quad.

// The weights of a quad (rows) for eight inputs (columns), all still to be multiplied by `scale`.
struct Octet {
    early: mat4x4f,
    late: mat4x4f,
    scale: vec4f,
}

// A quad's first vector. Its later ones follow two apart.
fn first_vector(quad: u32) -> u32 {
    return quad / 2u * (args.panel_words / 4u) + quad % 2u;
}

fn header_of(quad: u32, block: u32) -> u32 {
    return first_vector(quad) + block * select(10u, 18u, PRECISION == Q8);
}

fn scale_of(header: vec4u) -> vec4f {
    return bitcast<vec4f>(header & vec4u(0xffffe000u));
}

fn zero_of(header: vec4u) -> vec4f {
    return vec4f(bitcast<vec4i>(header << vec4u(19u)) >> vec4u(19u)) / 128.0;
}

fn floats(at: u32) -> mat4x4f {
    return mat4x4f(
        bitcast<vec4f>(words[at]),
        bitcast<vec4f>(words[at + 2u]),
        bitcast<vec4f>(words[at + 4u]),
        bitcast<vec4f>(words[at + 6u]),
    );
}

// A bitcast to f16 would do with `shader-f16`, but Firefox has none that changes a width.
fn halves(at: u32) -> mat4x4f {
    let early = words[at];
    let late = words[at + 2u];
    return transpose(mat4x4f(
        vec4f(unpack2x16float(early.x), unpack2x16float(late.x)),
        vec4f(unpack2x16float(early.y), unpack2x16float(late.y)),
        vec4f(unpack2x16float(early.z), unpack2x16float(late.z)),
        vec4f(unpack2x16float(early.w), unpack2x16float(late.w)),
    ));
}

fn bytes(quants: vec4u) -> mat4x4f {
    let sign = vec4u(24u);
    return mat4x4f(
        vec4f(bitcast<vec4i>(quants << vec4u(24u)) >> sign),
        vec4f(bitcast<vec4i>(quants << vec4u(16u)) >> sign),
        vec4f(bitcast<vec4i>(quants << vec4u(8u)) >> sign),
        vec4f(bitcast<vec4i>(quants) >> sign),
    );
}

fn nibbles(quants: vec4u, zero: vec4f) -> mat4x4f {
    let low = vec4u(15u);
    return mat4x4f(
        vec4f(quants & low) - zero,
        vec4f((quants >> vec4u(8u)) & low) - zero,
        vec4f((quants >> vec4u(16u)) & low) - zero,
        vec4f((quants >> vec4u(24u)) & low) - zero,
    );
}

// For inputs `8 * index` and up.
fn octet(quad: u32, index: u32) -> Octet {
    let first = first_vector(quad);
    if PRECISION == F32 {
        return Octet(floats(first + 16u * index), floats(first + 16u * index + 8u), vec4f(1.0));
    }
    if PRECISION == F16 {
        let at = first + 2u + 8u * index;
        return Octet(halves(at), halves(at + 4u), bitcast<vec4f>(words[first]));
    }
    let start = header_of(quad, index / 4u);
    let header = words[start];
    if PRECISION == Q8 {
        let at = start + 2u + index % 4u * 4u;
        return Octet(bytes(words[at]), bytes(words[at + 2u]), scale_of(header));
    }
    let quants = words[start + 2u + index % 4u * 2u];
    let zero = zero_of(header);
    return Octet(nibbles(quants, zero), nibbles(quants >> vec4u(4u), zero), scale_of(header));
}
