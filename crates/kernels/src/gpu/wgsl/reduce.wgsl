// Sums and maxima over a workgroup. Every invocation `put`s a value in each of the shader's `SLOTS`,
// they `meet`, and then any of them can take a slot's `total`.

const SUM = false;
const MAX = true;

fn combine(kind: bool, a: vec4f, b: vec4f) -> vec4f {
    return select(a + b, max(a, b), kind);
}

fn reduce(kind: bool, value: vec4f) -> vec4f {
    put(kind, 0u, value);
    meet(kind);
    let result = total(kind, 0u);
    workgroupBarrier();
    return result;
}

fn group_sum(value: f32) -> f32 {
    return reduce(SUM, vec4f(value)).x;
}

fn group_max(value: f32) -> f32 {
    return reduce(MAX, vec4f(value)).x;
}
