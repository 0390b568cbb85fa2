//! String formats. Each takes the usual forms alone, on which validators agree.

const NONZERO_YEAR: &str = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])";
const MONTH_AND_DAY: &str =
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
/// 04 to 96.
const FOURTH: &str = "(0[48]|[2468][048]|[13579][26])";
const CLOCK: &str = "([01][0-9]|2[0-3]):[0-5][0-9]";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
const HEX: &str = "[0-9a-fA-F]";
/// Four of these and a suffix stay within a host name's 253 characters.
const LABEL: &str = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,48}[a-zA-Z0-9])?";
const ATOM: &str = "[a-zA-Z0-9_%+'-]+";
const PATH_CHARACTER: &str = "([a-zA-Z0-9._~!$&'()*+,;=:@-]|%[0-9a-fA-F]{2})";

#[derive(Clone, Copy)]
pub struct Format(fn() -> String);

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "date" => date,
            "time" => time,
            "date-time" => || format!("{}T{}", date(), time()),
            "duration" => duration,
            "email" => || format!(r"{ATOM}(\.{ATOM})*@({LABEL}\.){{1,4}}[a-zA-Z]{{2,24}}"),
            "hostname" => hostname,
            "ipv4" => ipv4,
            "ipv6" => ipv6,
            "uuid" | "guid" => || uuid(HEX, HEX),
            "uuid4" => || uuid("4", "[89abAB]"),
            "uri" | "url" => uri,
            "uri-reference" => || format!("{}|(/?[a-zA-Z0-9._~-]+)?{}", uri(), path()),
            _ => return None,
        }))
    }

    /// It matches no character that JSON escapes.
    pub(super) fn regex(self) -> String {
        self.0()
    }
}

fn date() -> String {
    format!("({NONZERO_YEAR}-{MONTH_AND_DAY}|([0-9]{{2}}{FOURTH}|{FOURTH}00)-02-29)")
}

fn time() -> String {
    format!(r"{CLOCK}:[0-5][0-9](\.[0-9]{{1,9}})?(Z|[+-]{CLOCK})")
}

/// RFC 3339 lets no unit be skipped between two others.
fn duration() -> String {
    let n = "[0-9]{1,9}";
    let run = |a, b, c| format!("({n}{a}({n}{b}({n}{c})?)?|{n}{b}({n}{c})?|{n}{c})");
    let (days, hours) = (run('Y', 'M', 'D'), run('H', 'M', 'S'));
    format!("P({days}(T{hours})?|T{hours}|{n}W)")
}

/// A last label that starts with a digit would be read as part of an address.
fn hostname() -> String {
    format!(r"({LABEL}\.){{0,4}}[a-zA-Z]([a-zA-Z0-9-]{{0,46}}[a-zA-Z0-9])?")
}

fn ipv4() -> String {
    format!(r"({OCTET}\.){{3}}{OCTET}")
}

fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let groups = |min: usize, max: usize| match max {
        0 => String::new(),
        _ => format!("({group}(:{group}){{{},{}}})", min - 1, max - 1),
    };
    let shortened = (0..8).map(|n| format!("|{}::({})?", groups(n, n), groups(1, 7 - n)));
    format!("({}{})", groups(8, 8), String::from_iter(shortened))
}

fn uuid(version: &str, variant: &str) -> String {
    format!("{HEX}{{8}}-{HEX}{{4}}-{version}{HEX}{{3}}-{variant}{HEX}{{3}}-{HEX}{{12}}")
}

fn uri() -> String {
    let port = "([0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])";
    let host = format!(r"({}|{}|\[{}\])", hostname(), ipv4(), ipv6());
    let located = format!("[a-z][a-z0-9+.-]{{0,31}}://{host}(:{port})?|file://");
    format!("({located}|(data|mailto|tel|urn):{PATH_CHARACTER}+){}", path())
}

/// With its query and fragment.
fn path() -> String {
    let tail = format!("({PATH_CHARACTER}|[/?])*");
    format!(r"(/{PATH_CHARACTER}+)*/?(\?{tail})?(#{tail})?")
}
