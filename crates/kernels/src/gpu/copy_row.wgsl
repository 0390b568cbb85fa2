struct Arguments {
    width: u32,
    source: u32,
    destination: u32,
}

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let column = group_index(at) * WORKGROUP + lane;
    if column < args.width {
        out[args.destination * args.width + column] = out[args.source * args.width + column];
    }
}
