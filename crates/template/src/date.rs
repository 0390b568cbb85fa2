//! The date for `strftime_now`, in English as Python's default locale gives it.

const DAY: u64 = 86_400;
const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// Seconds since 1970 on the local clock.
#[cfg(target_arch = "wasm32")]
pub fn now() -> u64 {
    let date = js_sys::Date::new_0();
    (date.get_time() / 1000.0 - date.get_timezone_offset() * 60.0) as u64
}

/// Seconds since 1970 in UTC: the standard library knows no time zones.
#[cfg(not(target_arch = "wasm32"))]
pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}

/// A directive that is not known stays as it is.
pub fn strftime(format: &str, seconds: u64) -> String {
    let (year, month, day, day_of_year) = calendar(seconds / DAY);
    let weekday = WEEKDAYS[((seconds / DAY + 4) % 7) as usize];
    let hour = seconds % DAY / 3600;
    let (mut text, mut chars) = (String::new(), format.chars().peekable());
    while let Some(c) = chars.next() {
        if c != '%' {
            text.push(c);
            continue;
        }
        let flag = chars.next_if_eq(&'-');
        let number =
            |n: u64, width: usize| format!("{n:00$}", if flag.is_some() { 0 } else { width });
        text += &match chars.next() {
            Some('Y') => number(year, 4),
            Some('y') => number(year % 100, 2),
            Some('m') => number(month as u64 + 1, 2),
            Some('B') => MONTHS[month].into(),
            Some('b') => MONTHS[month][..3].into(),
            Some('d') => number(day, 2),
            Some('e') if flag.is_none() => format!("{day:2}"),
            Some('e') => day.to_string(),
            Some('j') => number(day_of_year, 3),
            Some('A') => weekday.into(),
            Some('a') => weekday[..3].into(),
            Some('H') => number(hour, 2),
            Some('I') => number((hour + 11) % 12 + 1, 2),
            Some('p') => if hour < 12 { "AM" } else { "PM" }.into(),
            Some('M') => number(seconds / 60 % 60, 2),
            Some('S') => number(seconds % 60, 2),
            Some('F') => strftime("%Y-%m-%d", seconds),
            Some('T') => strftime("%H:%M:%S", seconds),
            Some('%') => "%".into(),
            other => [Some('%'), flag, other].into_iter().flatten().collect(),
        };
    }
    text
}

/// The year, the month from 0, and the days of the month and of the year from 1.
fn calendar(mut days: u64) -> (u64, usize, u64, u64) {
    let leap =
        |year: u64| u64::from(year.is_multiple_of(if year.is_multiple_of(100) { 400 } else { 4 }));
    let mut year = 1970;
    while days >= 365 + leap(year) {
        days -= 365 + leap(year);
        year += 1;
    }
    let lengths = [31, 28 + leap(year), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (mut month, mut day) = (0, days);
    while day >= lengths[month] {
        day -= lengths[month];
        month += 1;
    }
    (year, month, day + 1, days + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_are_pythons() {
        let fixture = include_str!("../../../tests/reference/fixtures/text/dates.json");
        let cases: Vec<(String, u64, String)> = serde_json::from_str(fixture).unwrap();
        for (format, seconds, expected) in cases {
            assert_eq!(super::strftime(&format, seconds), expected);
        }
    }
}
