// Reads rows of any length from the shader's `x`, which is bound as vectors.

fn value_at(index: u32) -> f32 {
    return x[index / 4u][index % 4u];
}

// Four values from `column` on, of a row that begins at `start`. Past its `length` they are zeros.
fn four(start: u32, length: u32, column: u32) -> vec4f {
    if (start + column) % 4u == 0u && column + 4u <= length {
        return x[(start + column) / 4u];
    }
    var values = vec4f();
    for (var i = column; i < min(column + 4u, length); i++) {
        values[i - column] = value_at(start + i);
    }
    return values;
}
