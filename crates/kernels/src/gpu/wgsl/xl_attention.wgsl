// One workgroup attends for one head of one row. Row `middle` of `positions` is for a distance of zero.

struct Arguments {
    groups: u32,
    list: u32,
    rows: u32,
    heads: u32,
    width: u32,
    middle: u32,
}

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> qkv: array<f32>;
@group(0) @binding(4) var<storage, read> positions: array<f32>;
@group(0) @binding(5) var<storage, read> biases: array<f32>;

var<workgroup> scores: array<f32, MAX_ROWS>;

fn run(group: u32) {
    let row = group / args.heads;
    let columns = args.heads * args.width;
    let head = group % args.heads * args.width;
    for (var key = lane; key < args.rows; key += WORKGROUP) {
        var score = 0.0;
        for (var i = head; i < head + args.width; i++) {
            let query = qkv[3u * row * columns + i];
            score += (query + biases[i]) * qkv[(3u * key + 1u) * columns + i];
            score += (query + biases[columns + i]) * positions[(args.middle + key - row) * columns + i];
        }
        scores[key] = score * inverseSqrt(f32(args.width));
    }
    workgroupBarrier();
    var largest = LOWEST;
    for (var key = 0u; key < args.rows; key++) {
        largest = max(largest, scores[key]);
    }
    for (var i = lane; i < args.width; i += WORKGROUP) {
        var sums = vec2f();
        for (var key = 0u; key < args.rows; key++) {
            let weight = exp(max(scores[key] - largest, -60.0));
            sums += weight * vec2f(qkv[(3u * key + 2u) * columns + head + i], 1.0);
        }
        out[group * args.width + i] = sums.x / sums.y;
    }
}
