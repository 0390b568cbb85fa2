// The same bytes as `cells_f16.wgsl`, on a device without `shader-f16`.

alias Cell = vec2u;

fn from_cell(cell: Cell) -> vec4f {
    return vec4f(unpack2x16float(cell.x), unpack2x16float(cell.y));
}

fn to_cell(values: vec4f) -> Cell {
    let bounded = clamp(values, vec4f(-65504.0), vec4f(65504.0));
    return Cell(pack2x16float(bounded.xy), pack2x16float(bounded.zw));
}
