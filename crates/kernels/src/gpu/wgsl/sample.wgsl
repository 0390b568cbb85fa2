// Draws a token. Truncation keeps the weights from some floor up, and finds that floor seven bits
// at a time, so nothing is sorted. Positive floats are ordered as their bits are.

// A weight is between 2⁻³¹ and 1, so its bits are less than 2²⁸ above these.
const LEAST_BITS = 0x30000000u;
const BINS = 128u;
// Atomics are integers, so top-p adds up shares of this.
const WHOLE = 1073741824.0;

var<workgroup> bins: array<atomic<u32>, BINS>;
var<workgroup> run_sums: array<f32, WORKGROUP>;

struct Odds {
    top: f32,
    temperature: f32,
    floor: f32,
}

// Each token's chance over the likeliest one's, or zero if it has none.
fn weights(rule: Rule, odds: Odds, quad: u32) -> vec4f {
    let reach = NEGLIGIBLE * odds.temperature;
    // Most chunks are below the floor. The margin is for rounding.
    let nearest = max(best_in(rule, quad / WORKGROUP).logit - odds.top, -reach);
    if nearest <= -reach || exp(nearest / odds.temperature) < 0.99 * odds.floor {
        return vec4f();
    }
    let values = logits(rule, quad);
    let below = max(values - odds.top, vec4f(-reach)) / odds.temperature;
    let own = select(exp(below), vec4f(1.0), values == vec4f(odds.top));
    let has_chance = values > vec4f(max(odds.top - reach, LOWEST));
    return select(vec4f(), own, has_chance & (own >= vec4f(odds.floor)));
}

// The highest floor that keeps `amount`. A token counts as its weight times `unit`, plus `each`.
fn cut(rule: Rule, odds: Odds, unit: f32, each: u32, amount: u32) -> f32 {
    var found = 0u;
    var left = amount;
    var narrowed = odds;
    for (var level = 0u; level < 4u; level++) {
        let shift = 21u - 7u * level;
        if lane < BINS {
            atomicStore(&bins[lane], 0u);
        }
        workgroupBarrier();
        for (var quad = lane; quad < quads(); quad += WORKGROUP) {
            let own = weights(rule, narrowed, quad);
            let keys = (bitcast<vec4u>(own) - LEAST_BITS) >> vec4u(shift);
            unroll i in 4 {
                if own[i] > 0.0 && keys[i] / BINS == found {
                    atomicAdd(&bins[keys[i] % BINS], u32(own[i] * unit + 0.5) + each);
                }
            }
        }
        workgroupBarrier();
        var bin = BINS - 1u;
        while bin > 0u && atomicLoad(&bins[bin]) < left {
            left -= atomicLoad(&bins[bin]);
            bin--;
        }
        found = found * BINS + bin;
        narrowed.floor = max(odds.floor, bitcast<f32>((found << shift) + LEAST_BITS));
        workgroupBarrier();
    }
    return narrowed.floor;
}

// Sums the weights of each lane's run of tokens, and gives the sum of them all.
fn weigh_runs(rule: Rule, odds: Odds, run_quads: u32) -> f32 {
    var sums = vec4f();
    for (var quad = lane * run_quads; quad < min((lane + 1u) * run_quads, quads()); quad++) {
        sums += weights(rule, odds, quad);
    }
    run_sums[lane] = dot(sums, vec4f(1.0));
    return group_sum(run_sums[lane]);
}

// Only the first lane gets the token.
fn draw_token(rule: Rule, top: f32) -> u32 {
    var odds = Odds(top, bitcast<f32>(list(rule.pick + 1u)), 0.0);
    let top_k = list(rule.pick + 2u);
    let top_p = bitcast<f32>(list(rule.pick + 3u));
    let run_quads = chunks();
    if top_k != 0u {
        odds.floor = cut(rule, odds, 0.0, 1u, top_k);
    }
    if top_p < 1.0 {
        let unit = WHOLE / max(weigh_runs(rule, odds, run_quads), 1.0);
        odds.floor = cut(rule, odds, unit, 0u, max(u32(top_p * WHOLE), 1u));
    }
    odds.floor = max(odds.floor, bitcast<f32>(list(rule.pick + 4u)));

    var left = bitcast<f32>(list(rule.pick + 5u)) * weigh_runs(rule, odds, run_quads);
    var token = 0u;
    if lane == 0u {
        // Rounding may leave a little over, which goes to the last token that has a chance.
        var run_start = 0u;
        var in_run = left;
        for (var i = 0u; i < WORKGROUP && left >= 0.0; i++) {
            if run_sums[i] > 0.0 {
                run_start = i * run_quads;
                in_run = left;
                left -= run_sums[i];
            }
        }
        for (var quad = run_start; quad < min(run_start + run_quads, quads()); quad++) {
            let own = weights(rule, odds, quad);
            for (var i = 0u; i < 4u; i++) {
                if own[i] > 0.0 && in_run >= 0.0 {
                    token = 4u * quad + i;
                    in_run -= own[i];
                }
            }
        }
    }
    return token;
}
