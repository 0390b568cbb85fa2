// Writes each row's keys and values to the slot that the list gives. With rotary embedding it turns
// the keys on the way, and the queries into `out`. One invocation has four dimensions of a head.

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> pages: array<Cell>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<storage, read> x: array<vec4f>;
@group(0) @binding(5) var<storage, read> angles: array<f32>;
@group(0) @binding(6) var<storage, read> gains: array<f32>;

// The head begins at `start` in `x`, and its gains at `first_gain`.
fn rotated(row: u32, start: u32, quad: u32, first_gain: u32) -> vec4f {
    var values = four(start, WIDTH, 4u * quad);
    if args.turned == 0u {
        return values;
    }
    var inverse = 1.0;
    if args.has_gains != 0u {
        var squares = 0.0;
        for (var i = 0u; i < QUADS; i++) {
            let some = four(start, WIDTH, 4u * i);
            squares += dot(some, some);
        }
        inverse = inverseSqrt(squares / f32(WIDTH) + args.epsilon);
    }
    let pairs = args.turned / 2u;
    let is_interleaved = args.is_interleaved != 0u;
    for (var dimension = 4u * quad; dimension < min(4u * quad + 4u, WIDTH); dimension++) {
        let is_second = select(dimension >= pairs, dimension % 2u == 1u, is_interleaved);
        let other = select((dimension + pairs) % args.turned, dimension ^ 1u, is_interleaved);
        let twin = min(other, WIDTH - 1u);
        var both = inverse * vec2f(values[dimension % 4u], value_at(start + twin));
        if args.has_gains != 0u {
            both *= vec2f(gains[first_gain + dimension], gains[first_gain + twin]);
        }
        if dimension < args.turned {
            let at = row * args.turned + select(dimension % pairs, dimension / 2u, is_interleaved);
            let sine = select(-angles[at + pairs], angles[at + pairs], is_second);
            both.x = both.x * angles[at] + both.y * sine;
        }
        values[dimension % 4u] = both.x;
    }
    return values;
}

fn run(group: u32) {
    // A head's members are its values, its keys, and its queries if they turn.
    let members = 2u + select(0u, args.group, args.turned != 0u);
    let index = group * WORKGROUP + lane;
    let quad = index % QUADS;
    let member = index / QUADS % members;
    let head = index / QUADS / members % args.heads;
    let row = index / QUADS / members / args.heads;
    if row >= args.rows {
        return;
    }
    let slot = list(row);
    let values = (row + 1u) * args.stride - (args.all_heads - args.first_head - head) * WIDTH;
    if member == 0u {
        pages[value_cell(head, slot / PAGE, slot) + quad] = to_cell(four(values, WIDTH, 4u * quad));
        return;
    }
    let is_key = member == 1u;
    let query = (args.first_head + head) * args.group + member - 2u;
    let start = select(row * args.stride + query * WIDTH, values - args.all_heads * WIDTH, is_key);
    let turned = rotated(row, start, quad, select(0u, WIDTH, is_key));
    if is_key {
        pages[key_cell(head, slot / PAGE, slot) + quad * PAGE] = to_cell(turned);
        return;
    }
    for (var i = 4u * quad; i < min(4u * quad + 4u, WIDTH); i++) {
        out[(row * args.all_heads * args.group + query) * WIDTH + i] = turned[i % 4u];
    }
}
