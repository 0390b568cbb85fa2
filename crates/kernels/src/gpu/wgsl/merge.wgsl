// Merges attention that was split over keys. For each head of each row, `x` has `splits` partial
// results: `head_quads` vectors of weighted values, then the largest score and the sum of the weights.

fn merged(head: u32, quad: u32) -> vec4f {
    var largest = LOWEST;
    var sum = 0.0;
    var mixed = vec4f();
    for (var split = 0u; split < args.splits; split++) {
        let at = (head * args.splits + split) * (args.head_quads + 1u);
        let figures = x[at + args.head_quads];
        let top = max(largest, figures.x);
        let shrink = exp(max(vec2f(largest, figures.x) - top, vec2f(-80.0)));
        mixed = mixed * shrink.x + x[at + quad] * shrink.y;
        sum = sum * shrink.x + figures.y * shrink.y;
        largest = top;
    }
    return mixed / sum;
}
