// The matmul for decoding, which waits on memory. A workgroup reads one panel from end to end, its
// lanes side by side, and multiplies it by `ROWS` rows.

const WORKGROUP = 64u;
const SLOTS = 2u * ROWS;

@group(0) @binding(4) var<storage, read> x: array<vec4f>;

fn weigh(weights: Octet, early: vec4f, late: vec4f) -> vec4f {
    return weights.scale * add_product(weights.early * early, weights.late, late);
}

fn run(group: u32) {
    // Neighbouring workgroups share a panel, so that it is fetched once.
    let bands = (args.rows + ROWS - 1u) / ROWS;
    let quad = group / bands * 2u;
    let first_row = group % bands * ROWS;
    var sums: array<vec4f, SLOTS>;
    for (var index = lane; 8u * index < args.inputs; index += WORKGROUP) {
        let left = octet(quad, index);
        let right = octet(quad + 1u, index);
        for (var row = 0u; row < ROWS; row++) {
            let start = min(first_row + row, args.rows - 1u) * args.inputs;
            let early = four(start, args.inputs, 8u * index);
            let late = four(start, args.inputs, 8u * index + 4u);
            sums[2u * row] += weigh(left, early, late);
            sums[2u * row + 1u] += weigh(right, early, late);
        }
    }
    for (var slot = 0u; slot < SLOTS; slot++) {
        put(SUM, slot, sums[slot]);
    }
    meet(SUM);
    if lane < SLOTS {
        finish(first_row + lane / 2u, quad + lane % 2u, total(SUM, lane));
    }
}
