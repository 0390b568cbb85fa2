// Four dimensions of a key or a value, in pages of f16.

alias Cell = Halves;

fn from_cell(cell: Cell) -> vec4f {
    return widen(cell);
}

fn to_cell(values: vec4f) -> Cell {
    return narrow(values);
}
