// The first half of choosing tokens. A workgroup sums up one chunk of one row in two vectors: one for
// its text, and one for its timestamps. Each has the largest logit, its token, the sum of the
// exponentials below it, and whether the chunk holds a logit that is not a number.

@group(0) @binding(4) var<storage, read_write> summaries: array<vec4f>;

fn run(group: u32) {
    let rule = rule_of(group / chunks());
    restrict_row(rule);
    let quad = min(group % chunks() * WORKGROUP + lane, quads());
    var values = vec4f(LOWEST);
    var is_broken = false;
    if quad < quads() {
        values = logits(rule, quad);
        // Comparing a value with itself would be optimized away. Minus infinity forbids a token.
        let bits = bitcast<vec4u>(four(rule.row * args.vocabulary, args.vocabulary, 4u * quad));
        let is_finite = (bits & vec4u(0x7f800000u)) != vec4u(0x7f800000u);
        is_broken = !all(is_finite | (bits == vec4u(0xff800000u))) || (quad == 0u && !is_finite.x);
    }
    let is_time = tokens_of(quad) >= vec4u(rule.first_time);
    var kinds = array(select(values, vec4f(LOWEST), is_time), select(vec4f(LOWEST), values, is_time));
    let tops = reduce(MAX, vec4f(highest(kinds[0]), highest(kinds[1]), f32(is_broken), 0.0));
    var owners = vec4f();
    var sums = vec4f();
    unroll i in 2 {
        owners[i] = highest(select(vec4f(LOWEST), -vec4f(tokens_of(quad)), kinds[i] == vec4f(tops[i])));
        sums[i] = dot(exp(clamp(kinds[i] - tops[i], vec4f(-80.0), vec4f())), vec4f(1.0));
    }
    owners = -reduce(MAX, owners);
    sums = reduce(SUM, sums);
    if lane < 2u {
        summaries[2u * group + lane] = vec4f(tops[lane], owners[lane], sums[lane], tops.z);
    }
}
