//! Expands `unroll i in COUNT { .. }` in WGSL to straight-line code, in which `i` is a constant.
//!
//! Safari puts a volatile counter in every loop, so Metal unrolls none, and an array that a loop
//! indexes cannot stay in registers. `COUNT` is a number, or a `const` that is set to one.

pub fn unroll(source: &str) -> String {
    let mut out = String::new();
    expand(&Vec::from_iter(source.lines()), source, &mut out);
    out
}

/// Makes ordinary loops of them, which a software adapter compiles in half the time.
pub fn keep_loops(source: &str) -> String {
    let line = |line: &str| match header(line) {
        Some((indent, i, count)) => {
            format!("{indent}for (var {i} = 0u; {i} < {count}; {i}++) {{\n")
        }
        None => format!("{line}\n"),
    };
    source.lines().map(line).collect()
}

/// A loop's indentation, index and count.
fn header(line: &str) -> Option<(&str, &str, &str)> {
    let (indent, rest) = line.split_once("unroll ").filter(|it| it.0.trim().is_empty())?;
    let (index, count) = rest.strip_suffix(" {")?.split_once(" in ")?;
    Some((indent, index, count))
}

fn expand(mut lines: &[&str], source: &str, out: &mut String) {
    while let [line, rest @ ..] = lines {
        lines = rest;
        let Some((indent, index, count)) = header(line) else {
            out.extend([line, "\n"]);
            continue;
        };
        let end = rest.iter().position(|line| line.strip_prefix(indent) == Some("}"));
        let (body, after) = rest.split_at(end.expect("the loop ends at its own indentation"));
        for value in 0..value_of(count, source) {
            out.push_str(&format!("{indent}{{ const {index} = {value}u;\n"));
            expand(body, source, out);
            out.extend([indent, "}\n"]);
        }
        lines = &after[1..];
    }
}

fn value_of(count: &str, source: &str) -> u32 {
    let declared = source.split_once(&format!("const {count} = "));
    let literal = declared.and_then(|(_, rest)| rest.split_once("u;")).map_or(count, |it| it.0);
    literal.parse().expect("the count is a number")
}
