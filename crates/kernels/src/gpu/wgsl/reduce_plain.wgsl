// `reduce.wgsl` through workgroup memory alone, in two stages.

const STRANDS = 8u;

var<workgroup> terms: array<vec4f, SLOTS * WORKGROUP>;

fn put(kind: bool, slot: u32, value: vec4f) {
    terms[slot * WORKGROUP + lane] = value;
}

fn meet(kind: bool) {
    workgroupBarrier();
    if lane < SLOTS * STRANDS {
        let first = lane / STRANDS * WORKGROUP + lane % STRANDS;
        var strand = terms[first];
        for (var i = STRANDS; i < WORKGROUP; i += STRANDS) {
            strand = combine(kind, strand, terms[first + i]);
        }
        terms[first] = strand;
    }
    workgroupBarrier();
}

fn total(kind: bool, slot: u32) -> vec4f {
    var result = terms[slot * WORKGROUP];
    unroll i in 7 {
        result = combine(kind, result, terms[slot * WORKGROUP + i + 1u]);
    }
    return result;
}
