// One workgroup computes one head of one row, with a running softmax over stretches of keys.
// The list holds each row's number of keys and where its pages start, and then the pages.

// Each invocation scores this many keys of a stretch. Barriers are dear, so stretches are long.
const KEYS_EACH = 8u;
const STRETCH = KEYS_EACH * WORKGROUP;
const LOWEST = -3.0e38;

var<workgroup> weights: array<f32, STRETCH>;

@compute @workgroup_size(WORKGROUP)
fn main(at: Invocation, @builtin(local_invocation_index) lane: u32) {
    let row = group_index(at) / (args.heads * args.group);
    let head = group_index(at) % (args.heads * args.group);
    if row >= args.rows {
        return;
    }
    let keys = args.list[2u * row];
    let table = args.list[2u * row + 1u];

    var largest = LOWEST;
    var total = 0.0;
    // Dimensions `lane`, `lane + WORKGROUP` and so on, which covers the widest head.
    var mixed = vec4f();
    for (var start = 0u; start < keys; start += STRETCH) {
        let count = min(STRETCH, keys - start);
        var own = LOWEST;
        for (var i = lane; i < count; i += WORKGROUP) {
            weights[i] = score(row, head, table, start + i);
            own = max(own, weights[i]);
        }
        lanes[lane] = own;
        workgroupBarrier();
        let before = largest;
        for (var i = 0u; i < WORKGROUP; i++) {
            largest = max(largest, lanes[i]);
        }
        let shrink = exp(max(before - largest, -80.0));
        total *= shrink;
        mixed *= shrink;
        for (var i = lane; i < count; i += WORKGROUP) {
            weights[i] = exp(max(weights[i] - largest, -80.0));
            total += weights[i];
        }
        workgroupBarrier();
        for (var dimension = lane; dimension < args.width; dimension += WORKGROUP) {
            var sum = 0.0;
            for (var first = 0u; first < count; first += PAGE) {
                let page = args.list[table + (start + first) / PAGE];
                let value = value_at(page, head / args.group, 0u) + dimension;
                for (var i = 0u; i < min(PAGE, count - first); i++) {
                    sum += weights[first + i] * pages[value + i * args.padded_width];
                }
            }
            mixed[dimension / WORKGROUP] += sum;
        }
        workgroupBarrier();
    }
    total = group_sum(lane, total);
    for (var dimension = lane; dimension < args.width; dimension += WORKGROUP) {
        out[group_index(at) * args.width + dimension] = mixed[dimension / WORKGROUP] / total;
    }
}
