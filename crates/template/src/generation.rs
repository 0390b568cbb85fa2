//! transformers' `{% generation %}` blocks, which only mark a reply's text for training.

/// Turns them into `{% with %}` blocks, which also render their bodies in a scope of their own.
pub fn rewrite(source: &str) -> String {
    let is_padding = |c: char| c.is_whitespace() || c == '-' || c == '+';
    let tags = source.split_inclusive("{%").enumerate().map(|(place, piece)| {
        match piece.split_once("%}").map(|(tag, _)| tag.trim_matches(is_padding)) {
            Some("generation" | "endgeneration") if place > 0 => {
                piece.replacen("generation", "with", 1)
            }
            _ => piece.into(),
        }
    });
    tags.collect()
}
