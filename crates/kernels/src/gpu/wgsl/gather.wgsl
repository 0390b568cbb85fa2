// The list has the row of `x` that each `width` of the output comes from.

struct Arguments {
    groups: u32,
    list: u32,
    count: u32,
    width: u32,
}

const WORKGROUP = 256u;
const ZEROS = 0xffffffffu;

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<f32>;

fn run(group: u32) {
    let index = group * WORKGROUP + lane;
    if index < args.count * args.width {
        let row = list(index / args.width);
        var value = 0.0;
        if row != ZEROS {
            value = x[row * args.width + index % args.width];
        }
        out[index] = value;
    }
}
