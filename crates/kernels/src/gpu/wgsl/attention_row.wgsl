// Attention for decoding. One workgroup computes one head of one row, with a running softmax over
// stretches of keys. Barriers are dear, so stretches are long.

const WORKGROUP = 256u;
const SLOTS = 1u;
const STRETCH = 4u * WORKGROUP;
// Each quad of the values is mixed by this many invocations, which take turns at the keys.
const SHARES = WORKGROUP / QUADS;

var<workgroup> weights: array<f32, STRETCH>;

fn run(group: u32) {
    let band = band_at(group / (args.heads * args.group));
    let head = group % (args.heads * args.group);
    var largest = LOWEST;
    var sum = 0.0;
    var mixed = vec4f();
    for (var start = 0u; start < band.keys; start += STRETCH) {
        let count = min(STRETCH, band.keys - start);
        let before = largest;
        for (var i = lane; i < count; i += WORKGROUP) {
            weights[i] = score(band, band.first_row, head, start + i);
            largest = max(largest, weights[i]);
        }
        largest = group_max(largest);
        let shrink = exp(max(before - largest, -80.0));
        sum *= shrink;
        mixed *= shrink;
        for (var i = lane; i < count; i += WORKGROUP) {
            weights[i] = exp(max(weights[i] - largest, -80.0));
            sum += weights[i];
        }
        workgroupBarrier();
        if lane < SHARES * QUADS {
            for (var i = lane / QUADS; i < count; i += SHARES) {
                let cell = pages[value_of(band, head, start + i) + lane % QUADS];
                mixed += weights[i] * from_cell(cell);
            }
        }
        workgroupBarrier();
    }
    // The weights are done with, so their room holds the shares.
    for (var i = 0u; i < 4u; i++) {
        weights[4u * lane + i] = mixed[i];
    }
    sum = group_sum(sum);
    if lane < QUADS {
        for (var share = 1u; share < SHARES; share++) {
            let at = 4u * (share * QUADS + lane);
            mixed += vec4f(weights[at], weights[at + 1u], weights[at + 2u], weights[at + 3u]);
        }
        write(band.first_row, head, lane, mixed / sum);
    }
}
