// One invocation has one channel of one output. `Patches` describes the arguments.

struct Arguments {
    groups: u32,
    list: u32,
    times: u32,
    frequencies: u32,
    columns: u32,
    channels: u32,
    tall: u32,
    wide: u32,
    stride: u32,
    first: u32,
    outputs: u32,
    activation: u32,
}

const WORKGROUP = 256u;

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<f32>;
@group(0) @binding(4) var<storage, read> weight: array<f32>;

fn run(group: u32) {
    let index = group * WORKGROUP + lane;
    let row = index / args.channels;
    if row >= args.outputs {
        return;
    }
    let channel = index % args.channels;
    let across = (args.frequencies + args.stride - 1u) / args.stride;
    let taps = args.tall * args.wide;
    var sum = weight[taps * args.channels + channel];
    for (var tap = 0u; tap < taps; tap++) {
        // Both wrap round before the image's start.
        let time = row / across * args.stride + tap / args.wide + args.first;
        let frequency = row % across * args.stride + tap % args.wide - args.wide / 2u;
        if time < args.times && frequency < args.frequencies {
            let at = (time * args.frequencies + frequency) * args.columns + channel % args.columns;
            sum += weight[tap * args.channels + channel] * x[at];
        }
    }
    if args.activation == RELU {
        sum = max(sum, 0.0);
    } else if args.activation == SILU {
        sum *= sigmoid(vec4f(sum)).x;
    }
    out[index] = sum;
}
