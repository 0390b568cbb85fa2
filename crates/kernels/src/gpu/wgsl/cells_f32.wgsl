// Four dimensions of a key or a value, in pages of f32.

alias Cell = vec4f;

fn from_cell(cell: Cell) -> vec4f {
    return cell;
}

fn to_cell(values: vec4f) -> Cell {
    return values;
}
