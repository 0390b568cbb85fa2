// The matmul for decoding, which waits on memory. A workgroup reads one panel from end to end, its
// lanes side by side, and multiplies it by `ROWS` rows. One of the `input_` files gives those.

const WORKGROUP = 64u;
const SLOTS = 2u * ROWS;

@group(0) @binding(4) var<storage, read> x: array<vec4f>;

fn run(group: u32) {
    // Neighbouring workgroups share a panel, so that it is fetched once.
    let bands = (args.rows + ROWS - 1u) / ROWS;
    let quad = group / bands * 2u;
    let first_row = group % bands * ROWS;
    let rows = min(first_row + LANES, vec4u(args.rows - 1u));
    prepare(rows);
    var sums: array<vec4f, SLOTS>;
    for (var octet = lane; 8u * octet < args.inputs; octet += WORKGROUP) {
        unroll half in 2 {
            let column = 8u * octet + 4u * half;
            var own: array<vec4f, ROWS>;
            unroll i in ROWS {
                own[i] = input(rows, i, column);
                if quad == 0u {
                    keep(rows[i], column, own[i]);
                }
            }
            unroll side in 2 {
                let weights = square(quad + side, octet, half);
                unroll i in ROWS {
                    sums[2u * i + side] += weights.scale * (weights.weights * own[i]);
                }
            }
        }
    }
    unroll i in ROWS {
        put(SUM, 2u * i, sums[2u * i]);
        put(SUM, 2u * i + 1u, sums[2u * i + 1u]);
    }
    meet(SUM);
    if lane < SLOTS {
        finish(first_row + lane / 2u, quad + lane % 2u, total(SUM, lane));
    }
}
