// Reads the panels that `matrix/layout.rs` describes, from the shader's `words`. A vector holds one
// word of each of four outputs, which are a quad.

// The weights of a quad (rows) for four inputs (columns), all still to be multiplied by `scale`.
struct Square {
    weights: mat4x4f,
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

// For inputs `8 * octet + 4 * half` and up.
fn square(quad: u32, octet: u32, half: u32) -> Square {
    let first = first_vector(quad);
    if PRECISION == F32 {
        return Square(floats(first + 16u * octet + 8u * half), vec4f(1.0));
    }
    if PRECISION == F16 {
        return Square(halves(first + 2u + 8u * octet + 4u * half), bitcast<vec4f>(words[first]));
    }
    let start = header_of(quad, octet / 4u);
    let header = words[start];
    if PRECISION == Q8 {
        return Square(bytes(words[start + 2u + octet % 4u * 4u + 2u * half]), scale_of(header));
    }
    let quants = words[start + 2u + octet % 4u * 2u] >> vec4u(4u * half);
    return Square(nibbles(quants, zero_of(header)), scale_of(header));
}
