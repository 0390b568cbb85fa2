// The list holds each row's slot.

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    let columns = args.heads * args.width;
    let row = index / columns;
    if row < args.rows {
        let slot = args.list[row];
        let head = index % columns / args.width;
        let dimension = index % args.width;
        let value = (row + 1u) * args.stride - columns + index % columns;
        out[key_at(slot / PAGE, head, slot) + dimension * PAGE] = x[value - columns];
        out[value_at(slot / PAGE, head, slot) + dimension] = x[value];
    }
}
