// One invocation gives eight values of a row, if `words` holds its token. The list has the tokens,
// unless they are the newest of `history`.

struct Arguments {
    groups: u32,
    list: u32,
    inputs: u32,
    panel_words: u32,
    first_output: u32,
    quads: u32,
    rows: u32,
    has_history: u32,
    has_added: u32,
}

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> words: array<vec4u>;
@group(0) @binding(4) var<storage, read> history: array<f32>;
@group(0) @binding(5) var<storage, read> added: array<f32>;

fn run(group: u32) {
    let octets = (args.inputs + 7u) / 8u;
    let row = (group * WORKGROUP + lane) / octets;
    let index = (group * WORKGROUP + lane) % octets;
    if row >= args.rows {
        return;
    }
    var token = list(row);
    if args.has_history != 0u {
        token = u32(history[row * HISTORY]);
    }
    // An earlier token wraps round to a large number.
    let output = token - args.first_output;
    if output / 4u >= args.quads {
        return;
    }
    let early = square(output / 4u, index, 0u);
    var squares = array(early.weights, square(output / 4u, index, 1u).weights);
    for (var i = 0u; i < min(8u, args.inputs - 8u * index); i++) {
        let at = row * args.inputs + 8u * index + i;
        var value = (squares[i / 4u][i % 4u] * early.scale)[output % 4u];
        if args.has_added != 0u {
            value += added[at];
        }
        out[at] = value;
    }
}
