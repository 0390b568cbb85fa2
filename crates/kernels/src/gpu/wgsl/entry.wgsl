// Workgroups are launched as a rectangle, since one dimension holds only 65,535.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) at: vec3u,
    @builtin(num_workgroups) size: vec3u,
    @builtin(local_invocation_index) own: u32,
) {
    lane = own;
    let group = at.y * size.x + at.x;
    if group < args.groups {
        run(group);
    }
}
