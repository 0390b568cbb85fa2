// `merge.wgsl` where no matmul follows. One invocation has four dimensions of a head.

struct Arguments {
    groups: u32,
    list: u32,
    // Of all the rows together.
    heads: u32,
    width: u32,
    splits: u32,
    head_quads: u32,
}

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<vec4f>;

fn run(group: u32) {
    let head = (group * WORKGROUP + lane) / args.head_quads;
    let quad = (group * WORKGROUP + lane) % args.head_quads;
    if head >= args.heads {
        return;
    }
    let mixed = merged(head, quad);
    unroll i in 4 {
        if 4u * quad + i < args.width {
            out[head * args.width + 4u * quad + i] = mixed[i];
        }
    }
}
