// Precedes every shader, which declares its own `Arguments`.

const WORKGROUP = 64u;

@group(0) @binding(0) var<storage, read> args: Arguments;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

// Workgroups are launched as a rectangle, since one dimension holds only 65,535.
struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
}

fn group_index(at: Invocation) -> u32 {
    return at.group.y * at.groups.x + at.group.x;
}

var<workgroup> lanes: array<f32, WORKGROUP>;

// The sum of `value` over the workgroup.
fn group_sum(lane: u32, value: f32) -> f32 {
    lanes[lane] = value;
    workgroupBarrier();
    var sum = 0.0;
    for (var i = 0u; i < WORKGROUP; i++) {
        sum += lanes[i];
    }
    workgroupBarrier();
    return sum;
}
