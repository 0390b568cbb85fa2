// One workgroup picks the tokens of one row, as `choice.rs` describes.

@group(0) @binding(5) var<storage, read_write> picks: array<vec2f>;
@group(0) @binding(6) var<storage, read_write> history: array<f32>;

// The kinds of `Pick`.
const BEST = 0u;
const SAMPLE = 1u;

// The likeliest token that comes after `last`. Of equals, the lower id comes first.
fn next_best(rule: Rule, last: Candidate) -> Candidate {
    var tops = vec4f(LOWEST);
    var owners = vec4f();
    for (var quad = lane; quad < quads(); quad += WORKGROUP) {
        // Only a chunk whose best has been taken is read again.
        let own = best_in(rule, quad / WORKGROUP);
        var values = vec4f(own.logit);
        var tokens = vec4f(own.token);
        if own.logit >= last.logit {
            values = logits(rule, quad);
            tokens = vec4f(tokens_of(quad));
        }
        let is_tied = (values == vec4f(last.logit)) & (tokens > vec4f(last.token));
        let is_better = (values > tops) & ((values < vec4f(last.logit)) | is_tied);
        tops = select(tops, values, is_better);
        owners = select(owners, tokens, is_better);
    }
    let top = group_max(highest(tops));
    return Candidate(-group_max(highest(select(vec4f(LOWEST), -owners, tops == vec4f(top)))), top);
}

fn run(row: u32) {
    let rule = rule_of(row);
    let kind = list(rule.pick);
    let at = row * args.pairs;
    restrict_row(rule);
    let overview = survey(rule);
    let best = overview.best;
    let denominator = overview.denominator;
    let is_broken = overview.is_broken;
    let lacking = vec2f(select(NO_TOKEN, NOT_A_NUMBER, is_broken), 0.0);
    let floor = max(best.logit - NEGLIGIBLE, LOWEST);

    var count = 1u;
    var newest = best.token;
    if kind == BEST {
        count = list(rule.pick + 1u);
        var candidate = best;
        for (var rank = 0u; rank < count; rank++) {
            if rank > 0u {
                candidate = next_best(rule, candidate);
            }
            if lane == 0u {
                let pair = vec2f(candidate.token, candidate.logit - denominator);
                picks[at + rank] = select(lacking, pair, candidate.logit > floor && !is_broken);
            }
        }
    } else if kind == SAMPLE {
        let token = draw_token(rule, best.logit);
        newest = f32(token);
        if lane == 0u {
            let pair = vec2f(newest, logits(rule, token / 4u)[token % 4u] - denominator);
            picks[at] = select(lacking, pair, best.logit > floor && !is_broken);
        }
    } else {
        count = list(rule.pick + 1u);
        for (var i = lane; i < count; i += WORKGROUP) {
            let token = list(list(rule.pick + 2u) + i);
            let logit = logits(rule, token / 4u)[token % 4u];
            let pair = vec2f(f32(token), logit - denominator);
            picks[at + i] = select(lacking, pair, logit > LOWEST && !is_broken);
        }
    }
    for (var i = count + lane; i < args.pairs; i += WORKGROUP) {
        picks[at + i] = lacking;
    }

    if lane == 0u {
        history[row * HISTORY] = newest;
    } else if lane < HISTORY {
        var older = 0.0;
        if lane <= args.pending {
            older = earlier[row * HISTORY + lane - 1u];
        }
        history[row * HISTORY + lane] = older;
    }
}
