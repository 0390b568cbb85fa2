// The matmul for many rows. A workgroup computes a tile of 64 rows and 16 quads, `DEPTH` inputs at a
// time, and an invocation has 8 of those rows and one quad.

const WORKGROUP = 128u;
const TILE_ROWS = 64u;
const TILE_QUADS = 16u;

fn run(group: u32) {
    let bands = (args.rows + TILE_ROWS - 1u) / TILE_ROWS;
    let first_row = group % bands * TILE_ROWS;
    let first_quad = group / bands * TILE_QUADS;
    let row = lane / TILE_QUADS * 8u;
    let quad = lane % TILE_QUADS;
    var upper = mat4x4f();
    var lower = mat4x4f();
    for (var input = 0u; input < args.inputs; input += DEPTH) {
        stage(first_row, min(first_quad + quad, args.quads - 1u), input);
        workgroupBarrier();
        if first_row + row < args.rows {
            multiply(&upper, &lower, row, quad);
        }
        workgroupBarrier();
    }
    var sums = array(upper, lower);
    for (var i = 0u; i < 8u; i++) {
        finish(first_row + row + i, first_quad + quad, sums[i / 4u][i % 4u]);
    }
}
