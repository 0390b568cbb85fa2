// Four dimensions of a key or a value, in pages of f16, on a device with `shader-f16`.

alias Cell = vec4<f16>;

fn from_cell(cell: Cell) -> vec4f {
    return vec4f(cell);
}

fn to_cell(values: vec4f) -> Cell {
    return Cell(clamp(values, vec4f(-65504.0), vec4f(65504.0)));
}
