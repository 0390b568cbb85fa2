// The list holds the head, the number of keys, and then the pages.

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(at) * WORKGROUP + lane;
    let keys = args.list[1];
    if index < args.rows * keys {
        out[index] = score(index / keys, args.list[0], 2u, index % keys);
    }
}
