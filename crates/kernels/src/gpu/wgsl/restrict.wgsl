// A row of logits as its `Restriction` leaves it. The list has a `Rule` for each row, and then what
// the rules point to. A pointer of zero is to nothing.

struct Arguments {
    groups: u32,
    list: u32,
    vocabulary: u32,
    // The newest tokens, which only `earlier` knows.
    pending: u32,
    // For each row of `picks`.
    pairs: u32,
}

// A chunk of the vocabulary is one quad of tokens for each invocation.
const WORKGROUP = 256u;
const SLOTS = 1u;

@group(0) @binding(2) var<storage, read> x: array<vec4f>;
@group(0) @binding(3) var<storage, read> earlier: array<f32>;

struct Rule {
    row: u32,
    allowed: u32,
    seen: u32,
    penalty: f32,
    chosen: u32,
    known: u32,
    // The size of the vocabulary, if there are no timestamps.
    first_time: u32,
    end: u32,
    latest_start: u32,
    // Where the pick's own words start.
    pick: u32,
}

const RULE_WORDS = 14u;

// Of the tokens before the timestamps, those from `text_from` on are open.
var<private> text_from: u32;
var<private> open_times: vec2u;

fn rule_of(row: u32) -> Rule {
    let at = RULE_WORDS * row;
    return Rule(
        row,
        list(at),
        list(at + 1u),
        bitcast<f32>(list(at + 2u)),
        list(at + 3u),
        list(at + 4u),
        list(at + 5u),
        list(at + 6u),
        list(at + 7u),
        at + 8u,
    );
}

fn quads() -> u32 {
    return (args.vocabulary + 3u) / 4u;
}

fn chunks() -> u32 {
    return (quads() + WORKGROUP - 1u) / WORKGROUP;
}

fn tokens_of(quad: u32) -> vec4u {
    return 4u * quad + LANES;
}

fn highest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// The token that was chosen `back` steps before the last one.
fn recent(rule: Rule, back: u32) -> u32 {
    if back < args.pending {
        return u32(earlier[rule.row * HISTORY + back]);
    }
    return list(rule.chosen + rule.known + args.pending - 1u - back);
}

fn flags(mask: u32, quad: u32) -> vec4<bool> {
    let word = list(mask + quad / 8u) >> (quad % 8u * 4u);
    return (vec4u(word) & vec4u(1u, 2u, 4u, 8u)) != vec4u();
}

// Four logits. A forbidden one is `LOWEST`.
fn logits(rule: Rule, quad: u32) -> vec4f {
    let tokens = tokens_of(quad);
    var values = four(rule.row * args.vocabulary, args.vocabulary, 4u * quad);
    if rule.seen != 0u {
        var is_seen = flags(rule.seen, quad);
        for (var back = 0u; back < args.pending; back++) {
            is_seen |= tokens == vec4u(recent(rule, back));
        }
        let factor = select(vec4f(1.0 / rule.penalty), vec4f(rule.penalty), values < vec4f());
        values = select(values, values * factor, is_seen);
    }
    let is_text = (tokens >= vec4u(text_from)) & (tokens < vec4u(rule.first_time));
    var is_open = is_text | ((tokens >= open_times.xxxx) & (tokens < open_times.yyyy));
    if rule.allowed != 0u {
        is_open &= flags(rule.allowed, quad);
    }
    return select(vec4f(LOWEST), values, is_open);
}

// As `Timestamps` describes, but for the comparison of their chance, which `choose.wgsl` makes.
fn order_timestamps(rule: Rule) {
    let count = rule.known + args.pending;
    var back = 0u;
    while back < count && recent(rule, back) < rule.first_time {
        back++;
    }
    if back == count {
        text_from = rule.first_time;
        open_times.y = min(open_times.y, rule.first_time + rule.latest_start + 1u);
    } else if back > 0u {
        open_times.x = recent(rule, back) + 1u;
    } else if count == 1u || recent(rule, 1u) >= rule.first_time {
        open_times.x = open_times.y;
    } else {
        text_from = rule.end;
        open_times.x = recent(rule, 0u);
    }
}

// Call this before `logits`.
fn restrict_row(rule: Rule) {
    text_from = 0u;
    open_times = vec2u(rule.first_time, args.vocabulary);
    if rule.first_time < args.vocabulary {
        order_timestamps(rule);
    }
}
