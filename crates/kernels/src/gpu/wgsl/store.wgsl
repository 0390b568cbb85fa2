// Writes each row's keys and values to the slot that the list gives. With rotary embedding it turns
// the keys on the way, and the queries into `out`. One invocation has four dimensions of a head.

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> pages: array<Cell>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<storage, read> x: array<vec4f>;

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
    let values = values_start(row, head);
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
