// As `sum + square * column`, in an order that compiles to four fused multiply-adds.
fn add_product(sum: vec4f, square: mat4x4f, column: vec4f) -> vec4f {
    return sum + square[0] * column.x + square[1] * column.y + square[2] * column.z
        + square[3] * column.w;
}

fn add_products(sums: mat4x4f, square: mat4x4f, columns: mat4x4f) -> mat4x4f {
    return mat4x4f(
        add_product(sums[0], square, columns[0]),
        add_product(sums[1], square, columns[1]),
        add_product(sums[2], square, columns[2]),
        add_product(sums[3], square, columns[3]),
    );
}
