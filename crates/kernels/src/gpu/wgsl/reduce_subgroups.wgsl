// `reduce.wgsl` with subgroups, and `entry.wgsl` to go with it. A subgroup is taken to be
// consecutive lanes, which WGSL does not promise and the self-check tests.

// A subgroup has at least four invocations.
const MOST_SUBGROUPS = WORKGROUP / 4u;

var<private> subgroup: u32;
var<workgroup> terms: array<vec4f, SLOTS * MOST_SUBGROUPS>;

fn put(kind: bool, slot: u32, value: vec4f) {
    var term: vec4f;
    if kind == MAX {
        term = subgroupMax(value);
    } else {
        term = subgroupAdd(value);
    }
    if lane % subgroup == 0u {
        terms[slot * MOST_SUBGROUPS + lane / subgroup] = term;
    }
}

fn meet(kind: bool) {
    workgroupBarrier();
}

fn total(kind: bool, slot: u32) -> vec4f {
    var result = terms[slot * MOST_SUBGROUPS];
    for (var i = 1u; i * subgroup < WORKGROUP; i++) {
        result = combine(kind, result, terms[slot * MOST_SUBGROUPS + i]);
    }
    return result;
}

@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) at: vec3u,
    @builtin(num_workgroups) size: vec3u,
    @builtin(local_invocation_index) own: u32,
) {
    lane = own;
    // Some drivers misreport `subgroup_size`.
    subgroup = subgroupAdd(1u);
    let group = at.y * size.x + at.x;
    if group < args.groups {
        run(group);
    }
}
