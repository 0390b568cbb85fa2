// The matmul for many rows. A workgroup computes a tile of `TILE_ROWS` rows and 16 quads, 32 inputs
// at a time. An invocation has one quad of every eighth row.

const WORKGROUP = 128u;
const TILE_ROWS = 8u * OWN_ROWS;
const TILE_QUADS = 16u;

var<private> sums: array<vec4f, OWN_ROWS>;

fn run(group: u32) {
    let bands = (args.rows + TILE_ROWS - 1u) / TILE_ROWS;
    let first_row = group % bands * TILE_ROWS;
    let first_quad = group / bands * TILE_QUADS;
    let row = lane / TILE_QUADS;
    let quad = lane % TILE_QUADS;
    for (var block = 0u; 32u * block < args.inputs; block++) {
        stage(first_row, min(first_quad + quad, args.quads - 1u), block);
        workgroupBarrier();
        multiply(row, quad);
        workgroupBarrier();
    }
    for (var own = row; own < TILE_ROWS; own += 8u) {
        finish(first_row + own, first_quad + quad, sums[0]);
        // An index that is not a constant would move the sums out of registers.
        unroll i in OWN_ROWS {
            sums[i] = sums[(i + 1u) % OWN_ROWS];
        }
    }
}
