// Reads what `scan.wgsl` has made of a row.

@group(0) @binding(4) var<storage, read> summaries: array<vec4f>;

struct Candidate {
    token: f32,
    logit: f32,
}

struct Overview {
    best: Candidate,
    // The logarithm of the softmax's denominator.
    denominator: f32,
    is_broken: bool,
}

// The likeliest token of a chunk that is still open.
fn best_in(rule: Rule, chunk: u32) -> Candidate {
    let at = 2u * (rule.row * chunks() + chunk);
    let is_text = text_from < rule.first_time && summaries[at].x >= summaries[at + 1u].x;
    let summary = summaries[select(at + 1u, at, is_text)];
    return Candidate(summary.y, summary.x);
}

// Also closes the text, if the timestamps together are likelier than any of it.
fn survey(rule: Rule) -> Overview {
    let first = 2u * rule.row * chunks();
    var tops = vec4f(LOWEST);
    for (var at = first + 2u * lane; at < first + 2u * chunks(); at += 2u * WORKGROUP) {
        tops = max(tops, vec4f(summaries[at].x, summaries[at + 1u].x, summaries[at].w, 0.0));
    }
    tops = reduce(MAX, tops);
    var owners = vec4f(LOWEST);
    var sums = vec4f();
    for (var at = first + 2u * lane; at < first + 2u * chunks(); at += 2u * WORKGROUP) {
        unroll i in 2 {
            let summary = summaries[at + i];
            owners[i] = max(owners[i], select(LOWEST, -summary.y, summary.x == tops[i]));
            sums[i] += summary.z * exp(clamp(summary.x - tops[i], -80.0, 0.0));
        }
    }
    owners = -reduce(MAX, owners);
    sums = max(reduce(SUM, sums), vec4f(1.0));
    let times = tops.y + log(sums.y);
    if times > tops.x {
        text_from = rule.first_time;
        return Overview(Candidate(owners.y, tops.y), times, tops.z > 0.0);
    }
    let all_tokens = tops.x + log(sums.x + exp(max(times - tops.x, -80.0)));
    return Overview(Candidate(owners.x, tops.x), all_tokens, tops.z > 0.0);
}
