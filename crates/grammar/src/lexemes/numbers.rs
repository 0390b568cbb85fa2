//! Numbers in a range, with few enough digits that each comes to an end.

use llguidance::derivre::RegexAst;

use super::{Expr, Lexemes};
use crate::error::{GrammarError, Result};
use crate::schema::Shape;

/// Past this, `JSON.parse` changes integers.
const LARGEST: f64 = 9_007_199_254_740_991.0;
const WHOLE_DIGITS: u32 = 16;
const DECIMALS: u32 = 17;
/// The lexer searches the remainders of a `multipleOf`, and holds them in 32 bits.
const STEP_DIGITS: u128 = 10_000;
const STEP_DECIMALS: u32 = 8;
/// Its magnitudes lie from 1e-99 to 1e100.
const SCIENTIFIC: &str = r"[1-9](\.[0-9]{1,17})?[eE][+-]?[0-9]{1,2}";

impl Lexemes<'_> {
    pub(super) fn numbers(&mut self, shape: &Shape, fractions: bool) -> Result<Expr> {
        let (min, max) = shape.range();
        let decimals = if fractions { DECIMALS } else { 0 };
        let mut signs = vec![];
        for (sign, min, max) in [("", min, max), ("-", -max, -min)] {
            let mut forms = magnitudes(min, max, decimals, sign.is_empty());
            if fractions && min <= 1e-99 && max >= 1e100 {
                forms.push(SCIENTIFIC.into());
            }
            let forms: Vec<_> = forms.iter().map(|form| self.regex(form)).collect();
            let mut conditions = vec![self.or(&forms)];
            for node in shape.nodes() {
                let Some(step) = node.multiple_of else { continue };
                let (digits, scale) = step_digits(step).ok_or_else(|| {
                    let reason =
                        format!("its digits exceed {STEP_DIGITS}, or its decimals {STEP_DECIMALS}");
                    GrammarError::unsupported("multipleOf", &node.at, reason)
                })?;
                conditions.push(self.make(RegexAst::MultipleOf(digits, scale)));
            }
            let parts = [self.literal(sign), self.and(&conditions)];
            signs.push(self.concat(&parts));
        }
        Ok(self.or(&signs))
    }
}

/// In decimal, as the two are written: 0.3 is a multiple of 0.1.
pub fn is_multiple(number: f64, step: f64) -> bool {
    match (fixed(number, DECIMALS), fixed(step, DECIMALS)) {
        (Some((number, true)), Some((step, true))) => number % step == 0,
        _ => number % step == 0.0,
    }
}

/// A step as digits and how many of them are decimals.
fn step_digits(step: f64) -> Option<(u32, u32)> {
    (0..=STEP_DECIMALS).find_map(|scale| match fixed(step, scale)? {
        (digits, true) if digits <= STEP_DIGITS => Some((digits as u32, scale)),
        _ => None,
    })
}

/// A number's magnitude in units of its last decimal, rounded down, and whether that is exact.
fn fixed(number: f64, decimals: u32) -> Option<(u128, bool)> {
    let (text, decimals) = (number.abs().to_string(), decimals as usize);
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let units = format!("{whole}{fraction:0<decimals$.decimals$}").parse().ok()?;
    Some((units, fraction.len() <= decimals))
}

/// Expressions for the unsigned numbers from `min` to `max`, one for each count of whole digits.
fn magnitudes(min: f64, max: f64, decimals: u32, with_zero: bool) -> Vec<String> {
    let (min, max) = (min.max(0.0), max.min(LARGEST));
    let (Some((low, exact)), Some((high, _)), true) =
        (fixed(min, decimals), fixed(max, decimals), min <= max)
    else {
        return vec![];
    };
    let low = (low + u128::from(!exact)).max(u128::from(!with_zero));
    let of_length = |whole: u32| {
        let width = whole + decimals;
        let low = low.max(if whole == 1 { 0 } else { 10u128.pow(width - 1) });
        let high = high.min(10u128.pow(width) - 1);
        let digits = |units: u128| format!("{units:00$}", width as usize).into_bytes();
        (low <= high).then(|| between(&digits(low), &digits(high), decimals as usize))
    };
    (1..=WHOLE_DIGITS).filter_map(of_length).collect()
}

/// The digits from `low` to `high`, which are equally long and end in up to `decimals` decimals.
/// Trailing decimals may be left out, and then count as zeros.
fn between(low: &[u8], high: &[u8], decimals: usize) -> String {
    let all = |digits: &[u8], digit| digits.iter().all(|&d| d == digit);
    let Some(rest) = low.len().checked_sub(1) else { return String::new() };
    if all(low, b'0') && all(high, b'9') {
        return match low.len().checked_sub(decimals) {
            None => format!("[0-9]{{0,{}}}", low.len()),
            Some(whole) if decimals == 0 => format!("[0-9]{{{whole}}}"),
            Some(whole) => format!(r"[0-9]{{{whole}}}(\.[0-9]{{1,{decimals}}})?"),
        };
    }
    let (zeros, nines) = (vec![b'0'; rest], vec![b'9'; rest]);
    let branch = |from: u8, to: u8, low: &[u8], high: &[u8]| {
        format!("[{}-{}]{}", from as char, to as char, between(low, high, decimals))
    };
    let (first, last) = (low[0], high[0]);
    let mut branches = vec![];
    if first == last {
        branches.push(branch(first, last, &low[1..], &high[1..]));
    } else {
        let from = first + u8::from(!all(&low[1..], b'0'));
        let to = last - u8::from(!all(&high[1..], b'9'));
        branches.extend((from > first).then(|| branch(first, first, &low[1..], &nines)));
        branches.extend((from <= to).then(|| branch(from, to, &zeros, &nines)));
        branches.extend((to < last).then(|| branch(last, last, &zeros, &high[1..])));
    }
    let point = if low.len() == decimals { r"\." } else { "" };
    let optional = if low.len() <= decimals && all(low, b'0') { "?" } else { "" };
    format!("({point}({})){optional}", branches.join("|"))
}
