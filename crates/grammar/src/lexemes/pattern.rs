//! The text of the strings in which a `pattern` finds a match.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::dialect::{self, AHEAD, NOT_AHEAD};
use super::{Expr, Lexemes};
use crate::error::{GrammarError, Result};
use crate::limits::MAX_LEAST_COUNT;
use crate::schema::Count;

/// Where in the string a part of the pattern begins.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Start,
    Later,
    Unknown,
}

impl<'a> Lexemes<'a> {
    pub fn pattern(&mut self, pattern: &'a str, keyword: &str, at: &str) -> Result<Expr> {
        self.budget.spend(1 + pattern.len() / 64)?;
        if let Some(&expr) = self.patterns.get(pattern) {
            return Ok(expr);
        }
        // A Unicode property is a few bytes of pattern and hundreds of ranges.
        let properties = pattern.matches(r"\p").count() + pattern.matches(r"\P").count();
        self.budget.spend(20 * pattern.len() + 5_000 * properties)?;
        let expr =
            self.search(pattern).map_err(|why| GrammarError::unsupported(keyword, at, why))?;
        self.patterns.insert(pattern, expr);
        Ok(expr)
    }

    fn search(&mut self, pattern: &str) -> Result<Expr, String> {
        let hir = dialect::parse(pattern)?;
        let rest = self.any_text(0);
        let at_start = self.followed_by(&hir, rest, Position::Start)?;
        let later = [self.any_text(1), self.followed_by(&hir, rest, Position::Later)?];
        let later = self.concat(&later);
        let found = self.or(&[at_start, later]);
        self.note_branches(found, branches(&hir));
        Ok(found)
    }

    /// `hir`, then `rest` to the end of the string: an assertion is a condition on its `rest`.
    fn followed_by(&mut self, hir: &Hir, rest: Expr, at: Position) -> Result<Expr, String> {
        if !has_assertion(hir) {
            let head = self.plain(hir)?;
            return Ok(self.concat(&[head, rest]));
        }
        Ok(match hir.kind() {
            HirKind::Look(Look::Start) if at == Position::Start => rest,
            HirKind::Look(Look::Start) if at == Position::Later => Expr::NO_MATCH,
            HirKind::Look(Look::End) => self.and(&[rest, Expr::EMPTY_STRING]),
            HirKind::Capture(group) => match lookahead(hir) {
                None => self.followed_by(&group.sub, rest, at)?,
                Some(positive) => {
                    let anything = self.any_text(0);
                    let ahead = self.followed_by(&group.sub, anything, at)?;
                    self.note_branches(ahead, branches(&group.sub));
                    if positive { self.and(&[rest, ahead]) } else { self.without(rest, &[ahead]) }
                }
            },
            HirKind::Alternation(options) => {
                let options = options.iter().map(|option| self.followed_by(option, rest, at));
                let options = options.collect::<Result<Vec<_>, _>>()?;
                self.or(&options)
            }
            HirKind::Repetition(optional) if (optional.min, optional.max) == (0, Some(1)) => {
                let present = self.followed_by(&optional.sub, rest, at)?;
                self.or(&[present, rest])
            }
            HirKind::Concat(parts) => {
                let is_assertion = |part: &&Hir| {
                    matches!(part.kind(), HirKind::Look(_)) || lookahead(part).is_some()
                };
                let leading = parts.iter().take_while(is_assertion).count();
                parts.iter().enumerate().try_rfold(rest, |rest, (index, part)| {
                    let at = if index <= leading { at } else { Position::Unknown };
                    self.followed_by(part, rest, at)
                })?
            }
            _ => {
                return Err("it has a word boundary, a `^` after its start, or an anchor or a \
                            lookahead that repeats"
                    .into());
            }
        })
    }

    fn plain(&mut self, hir: &Hir) -> Result<Expr, String> {
        let parts = hir.kind().subs().iter().map(|part| self.plain(part));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        Ok(match hir.kind() {
            HirKind::Literal(literal) => self.spelled(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(Class::Unicode(class)) => self.class(class.clone()),
            HirKind::Class(Class::Bytes(class)) => {
                self.class(class.to_unicode_class().ok_or("it matches part of a character")?)
            }
            HirKind::Repetition(repetition) => {
                let min = repetition.min as usize;
                if min > MAX_LEAST_COUNT {
                    return Err(format!("it asks for more than {MAX_LEAST_COUNT} repeats"));
                }
                self.repeat(parts[0], Count { min, max: repetition.max.map(|max| max as usize) })
            }
            HirKind::Alternation(_) => self.or(&parts),
            _ => self.concat(&parts),
        })
    }
}

/// Whether a lookahead is positive, if `hir` is one.
fn lookahead(hir: &Hir) -> Option<bool> {
    let HirKind::Capture(group) = hir.kind() else { return None };
    let name = group.name.as_deref()?;
    (name.starts_with(AHEAD) || name.starts_with(NOT_AHEAD)).then(|| name.starts_with(AHEAD))
}

/// One for each distinct class, one for the literals, and one for the text around a match.
fn branches(hir: &Hir) -> usize {
    let (mut classes, mut pending) = (vec![], vec![hir]);
    while let Some(hir) = pending.pop() {
        if matches!(hir.kind(), HirKind::Class(_)) && !classes.contains(&hir) {
            classes.push(hir);
        }
        pending.extend(hir.kind().subs());
    }
    classes.len() + 2
}

fn has_assertion(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Look(_))
        || lookahead(hir).is_some()
        || hir.kind().subs().iter().any(has_assertion)
}
