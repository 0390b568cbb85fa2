// Attention for many rows. One workgroup computes one head of 32 rows, with a running softmax over
// stretches of 64 keys. A team of 16 invocations has four of the rows, one in each lane of its
// vectors. Each of them scores four keys, and then mixes every sixteenth quad of the values.

const WORKGROUP = 128u;
const TEAM = 16u;
const STRETCH = 4u * TEAM;
const OWN_QUADS = (QUADS + TEAM - 1u) / TEAM;

var<workgroup> weights: array<vec4f, WORKGROUP * 4u>;
var<workgroup> figures: array<vec4f, WORKGROUP>;

// A column for each of four keys.
fn scores(band: Band, head: u32, rows: vec4u, positions: vec4u) -> mat4x4f {
    let keys = vec4u(
        key_of(band, head, positions.x),
        key_of(band, head, positions.y),
        key_of(band, head, positions.z),
        key_of(band, head, positions.w),
    );
    var sums = mat4x4f();
    for (var quad = 0u; quad < QUADS; quad++) {
        let queries = transpose(mat4x4f(
            query(rows.x, head, quad),
            query(rows.y, head, quad),
            query(rows.z, head, quad),
            query(rows.w, head, quad),
        ));
        let at = keys + quad * PAGE;
        sums = add_products(sums, queries, mat4x4f(
            from_cell(pages[at.x]),
            from_cell(pages[at.y]),
            from_cell(pages[at.z]),
            from_cell(pages[at.w]),
        ));
    }
    return SCALE * sums;
}

fn run(group: u32) {
    // Neighbouring workgroups share a head, so that its keys and values are fetched once.
    let bands = args.groups / (args.heads * args.group);
    let band = band_at(group % bands);
    let head = group / bands;
    let member = lane % TEAM;
    let team = lane - member;
    let first = team / TEAM * 4u;
    let rows = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(band.rows - 1u));
    let visible = band.keys + band.slope * rows;
    let all_keys = band.keys + band.slope * (band.rows - 1u);

    var largest = vec4f(LOWEST);
    var sums = vec4f();
    // A column for each dimension.
    var mixed: array<mat4x4f, OWN_QUADS>;
    for (var start = 0u; start < all_keys; start += STRETCH) {
        let positions = start + member + TEAM * vec4u(0u, 1u, 2u, 3u);
        var own = scores(band, head, band.first_row + rows, min(positions, vec4u(all_keys - 1u)));
        var highest = largest;
        for (var i = 0u; i < 4u; i++) {
            own[i] = select(vec4f(LOWEST), own[i], vec4u(positions[i]) < visible);
            highest = max(highest, own[i]);
        }
        figures[lane] = highest;
        workgroupBarrier();
        for (var i = 0u; i < TEAM; i++) {
            highest = max(highest, figures[team + i]);
        }
        let shrink = exp(max(largest - highest, vec4f(-80.0)));
        largest = highest;
        sums *= shrink;
        for (var i = 0u; i < 4u; i++) {
            let weight = exp(max(own[i] - largest, vec4f(-80.0)));
            let seen = select(vec4f(), weight, vec4u(positions[i]) < visible);
            weights[4u * team + member + TEAM * i] = seen;
            sums += seen;
        }
        workgroupBarrier();
        let end = min(start + STRETCH, visible.w);
        for (var index = 0u; index < OWN_QUADS; index++) {
            let quad = min(member + TEAM * index, QUADS - 1u);
            var mix = mixed[index];
            mix = mat4x4f(mix[0] * shrink, mix[1] * shrink, mix[2] * shrink, mix[3] * shrink);
            for (var page = start; page < end; page += PAGE) {
                let cell = value_of(band, head, page) + quad;
                for (var i = 0u; i < min(PAGE, end - page); i++) {
                    let weight = weights[4u * team + page - start + i];
                    let value = from_cell(pages[cell + i * QUADS]);
                    mix += mat4x4f(
                        weight * value.x,
                        weight * value.y,
                        weight * value.z,
                        weight * value.w,
                    );
                }
            }
            mixed[index] = mix;
        }
    }

    figures[lane] = sums;
    workgroupBarrier();
    sums = vec4f();
    for (var i = 0u; i < TEAM; i++) {
        sums += figures[team + i];
    }
    for (var index = 0u; index < OWN_QUADS; index++) {
        var by_row = transpose(mixed[index]);
        for (var i = 0u; i < 4u && first + i < band.rows; i++) {
            write(band.first_row + first + i, head, member + TEAM * index, by_row[i] / sums[i]);
        }
    }
}
