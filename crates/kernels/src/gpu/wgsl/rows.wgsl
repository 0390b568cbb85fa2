// Reads rows of any length from the shader's `x`, which is bound as vectors.

fn value_at(index: u32) -> f32 {
    return x[index / 4u][index % 4u];
}

// Four values from `column` on, of a row that begins at `start`. Past its `length` they are zeros.
fn four(start: u32, length: u32, column: u32) -> vec4f {
    if (start + column) % 4u == 0u && column + 4u <= length {
        return x[(start + column) / 4u];
    }
    let at = start + min(column + LANES, vec4u(length - 1u));
    let values = vec4f(value_at(at.x), value_at(at.y), value_at(at.z), value_at(at.w));
    return select(vec4f(), values, column + LANES < vec4u(length));
}
