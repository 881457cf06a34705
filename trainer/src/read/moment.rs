//! Dates and times in the spellings that files use, before any time zone is applied.

use super::Options;
use super::cell::{digits, is_one_of, split_digits, whole_number};
use super::evidence::Property;
use super::spelling::Spelling;
use crate::calendar;
use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use offblock_airport::{LocalTime, Minutes, Time};

/// Minutes in a day.
pub const DAY: i32 = Minutes::DAY.0;
/// Outside these years, a date is a typing error or stands for "none".
const YEARS: std::ops::Range<i64> = 1971..2100;

/// What a cell says about when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A time of day, in minutes; 24:00 ends the day.
    Clock(i32),
    /// A date, as its first minute.
    Day(LocalTime),
    /// A date and time without a zone.
    Local(LocalTime),
    /// A date and time with its UTC offset.
    Instant(Time),
}

/// The first minute of a date.
pub fn midnight(year: i64, month: i64, day: i64) -> Option<LocalTime> {
    let year = YEARS.contains(&year).then_some(year as i16)?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(LocalTime(calendar::day(date) * DAY))
}

/// Reads a date that a user typed, such as the one for `--test-from`.
pub fn date(text: &str) -> Result<Date> {
    let (options, advice) = (Options::default(), "write it as YYYY-MM-DD, such as 2024-09-07");
    let spelling = Spelling::new(&options, b',', false);
    let day = match parse(text.trim().as_bytes(), &spelling) {
        Some(Moment::Day(day)) => Some(calendar::date(day.day())),
        _ => None,
    };
    ensure!(spelling.correction(&options).is_ok(), "`{text}` can be read in two ways; {advice}");
    day.with_context(|| format!("`{text}` is not a date; {advice}"))
}

#[inline]
fn clock(hour: i64, minute: i64) -> Option<i32> {
    (minute < 60 && hour * 60 + minute <= DAY.into()).then_some((hour * 60 + minute) as i32)
}

/// Reads a trimmed cell.
#[inline(always)]
pub fn parse(text: &[u8], spelling: &Spelling) -> Option<Moment> {
    match digits(text) {
        // A spreadsheet saves `16.00` as `16`.
        Some(hour @ 1..=24) if text.len() <= 2 && spelling.evidence.has(Property::DottedClocks) => {
            clock(hour, 0).map(Moment::Clock)
        }
        Some(hhmm @ ..10_000) => clock(hhmm / 100, hhmm % 100).map(Moment::Clock),
        Some(whole) => from_whole(whole),
        None if text.iter().any(|byte| b":/-".contains(byte)) => written(text, spelling),
        None => parse_dotted_clock(text, spelling)
            .map(Moment::Clock)
            .or_else(|| from_number(text, spelling))
            .or_else(|| written(text, spelling)),
    }
}

/// Parses `14.35`. The rest of the file decides the forms that are also numbers: `16.00` and `16.0`
/// may be `hhmm`, `0.10` a fraction of a day, and `14.3` decimal hours.
#[inline]
fn parse_dotted_clock(text: &[u8], spelling: &Spelling) -> Option<i32> {
    let evidence = &spelling.evidence;
    let (hour, [b'.', fraction @ ..]) = split_digits(text) else { return None };
    if hour.len() > 2 {
        if fraction == b"00" {
            evidence.record(Property::DecimalHhmm);
        }
        return None;
    }
    let minute = match fraction.len() {
        1 => digits(fraction)? * 10,
        2 => digits(fraction)?,
        _ => return None,
    };
    let minutes = clock(digits(hour)?, minute)?;
    let is_clock = match (fraction.len(), minutes / 60, minute) {
        (2, 1.., 1..) => {
            evidence.record(Property::DottedClocks);
            true
        }
        (2, _, 0) => !evidence.has(Property::DecimalHhmm),
        _ => evidence.has(Property::DottedClocks),
    };
    is_clock.then_some(minutes)
}

/// Parses a clock time and a day offset, such as `09:45+1`, `0945 (+1d)` or `23:50 -1 day`, as
/// minutes from the start of the day that the offset is relative to.
pub fn parse_clock_with_day_offset(text: &[u8], spelling: &Spelling) -> Option<i32> {
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let (sign_index, sign) = text.rmatch_indices(['+', '⁺', '-', '−', '⁻']).next()?;
    let time = text[..sign_index].trim_end_matches([' ', '\u{a0}', '(', '[']);
    let offset = text[sign_index + sign.len()..].trim_end_matches([')', ']']);
    let offset = offset.trim_suffix("days").trim_suffix("day").trim_suffix('d').trim_suffix('天');
    // Two digits would be a UTC offset.
    let days = match offset.trim() {
        "0" => 0,
        "1" | "¹" => 1,
        "2" | "²" => 2,
        "3" | "³" => 3,
        _ => return None,
    };
    let days = if ["+", "⁺"].contains(&sign) { days } else { -days };
    match parse(time.as_bytes(), spelling)? {
        Moment::Clock(minutes) => Some(days * DAY + minutes),
        _ => None,
    }
}

/// Parses a clock time under the date that spreadsheets, databases and date libraries give to a
/// time without one, such as `1899-12-31 08:05:00` or `1970-01-01T08:05Z`.
pub fn parse_clock_under_epoch(text: &[u8]) -> Option<i32> {
    let mut rest = Scanner(text);
    let mut parts = [0; 3];
    for part in &mut parts {
        *part = digits(rest.digits())?;
        rest.gap();
    }
    parts.sort_unstable();
    let day = match parts {
        [12, 30 | 31, 1899] | [0 | 1, 1, 1 | 1900 | 1904 | 1970] => 0,
        // The end of the epoch's first day.
        [1, 2, 1900 | 1970] => DAY,
        _ => return None,
    };
    if rest.0.is_empty() {
        return Some(day);
    }
    rest.eat("T");
    let minutes = time_of_day(&mut rest)?;
    let has_no_zone = rest.0.is_empty() || utc_offset(&mut rest) == Some(0);
    has_no_zone.then_some(if minutes == 0 { day } else { minutes })
}

fn from_number(text: &[u8], spelling: &Spelling) -> Option<Moment> {
    let value = whole_number(text, spelling)?;
    // A spreadsheet that shows `1.47E+09` saves no more than that, and the time is lost.
    let figures = text.iter().take_while(|it| !b"eE".contains(it)).filter(|it| it.is_ascii_digit());
    match value {
        1e7.. => from_whole(value as i64).filter(|_| figures.count() >= 8),
        _ if value.fract() == 0.0 => from_whole(value as i64),
        _ => from_serial(value).map(Moment::Local),
    }
}

/// A number is told by its size: `hhmm`, a spreadsheet's count of days, `yyyymmdd[hhmm[ss]]`, or
/// Unix time in seconds or a finer unit.
fn from_whole(value: i64) -> Option<Moment> {
    let hhmm = |value: i64| clock(value / 100 % 100, value % 100);
    let day = |value: i64| midnight(value / 10_000, value / 100 % 100, value % 100);
    let local = |value: i64| Some(Moment::Local(LocalTime(day(value / 10_000)?.0 + hhmm(value)?)));
    let unix = |seconds: i64| {
        YEARS.contains(&(1970 + seconds / 31_556_952)).then_some(Time((seconds / 60) as i32))
    };
    match value.checked_ilog10().unwrap_or(0) + 1 {
        ..=4 => hhmm(value).map(Moment::Clock),
        5 => from_serial(value as f64).map(Moment::Day),
        8 => day(value).map(Moment::Day),
        9 | 10 => unix(value).map(Moment::Instant),
        12 if value < 210_000_000_000 => local(value),
        12 | 13 => unix(value / 1_000).map(Moment::Instant),
        14 => local(value / 100),
        15 | 16 => unix(value / 1_000_000).map(Moment::Instant),
        18 | 19 => unix(value / 1_000_000_000).map(Moment::Instant),
        _ => None,
    }
}

/// Spreadsheets count days from the end of 1899.
fn from_serial(days: f64) -> Option<LocalTime> {
    let minutes = (days - 25_569.0) * f64::from(DAY);
    YEARS
        .contains(&(1970 + (minutes / 525_960.0) as i64))
        .then(|| LocalTime(minutes.round() as i32))
}

/// Reads a cell that is written as the `strptime` pattern `format` says.
pub fn parse_as(format: &str, text: &[u8]) -> Option<Moment> {
    let parts = BrokenDownTime::parse(format, text).ok()?;
    if let Ok(instant) = parts.to_timestamp() {
        return from_whole(instant.as_second()).filter(|it| matches!(it, Moment::Instant(_)));
    }
    let time = parts.hour().and(parts.to_time().ok());
    let time = time.and_then(|time| clock(time.hour().into(), time.minute().into()));
    let Ok(date) = parts.to_date() else {
        return time.filter(|_| parts.day().is_none()).map(Moment::Clock);
    };
    let day = midnight(date.year().into(), date.month().into(), date.day().into())?;
    Some(time.map_or(Moment::Day(day), |time| Moment::Local(LocalTime(day.0 + time))))
}

/// The text that is still to be read.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn digits(&mut self) -> &'a [u8] {
        let digits;
        (digits, self.0) = split_digits(self.0);
        digits
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }

    fn word(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_alphabetic())
    }

    /// Skips what stands between a date's parts, such as a slash or 年.
    fn gap(&mut self) -> &'a [u8] {
        self.take_while(|byte| b"-/., ".contains(&byte) || !byte.is_ascii())
    }

    fn spaces(&mut self) {
        self.take_while(|byte| b" \xc2\xa0\xe2\x80\xaf".contains(&byte));
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let head = self.0.split_at_checked(prefix.len());
        let found = head.filter(|(head, _)| head.eq_ignore_ascii_case(prefix.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }
}

fn written(text: &[u8], spelling: &Spelling) -> Option<Moment> {
    let mut rest = Scanner(text);
    // After a dot, two digits and no second dot make a time, as in `7.05 PM`.
    if let [b':' | b'h' | b'H', ..] | [b'.', _, b'0'..=b'9', b' ' | b'A'..=b'z', ..] =
        split_digits(text).1
        && let Some(minutes) = time_of_day(&mut rest).filter(|_| rest.0.is_empty())
    {
        return Some(Moment::Clock(minutes));
    }
    rest.0 = text;
    let day = calendar_date(&mut rest, spelling)?;
    rest.gap();
    if rest.0.is_empty() {
        return Some(Moment::Day(day));
    }
    // Finnish, Swedish, Danish and Norwegian put a word for "o'clock" before the time.
    if rest.eat("klo") || rest.eat("kl") {
        rest.gap();
    }
    rest.eat("T");
    let local = day.0 + time_of_day(&mut rest)?;
    if rest.0.is_empty() {
        return Some(Moment::Local(LocalTime(local)));
    }
    Some(Moment::Instant(Time(local - utc_offset(&mut rest)?)))
}

/// The place from 1 of the name that `word` spells or abbreviates.
fn place_among(names: &str, word: &[u8]) -> Option<i64> {
    let begins = |name: &str| name.as_bytes().get(..word.len().max(3)).map(<[u8]>::to_owned);
    let word = Some(word.to_ascii_lowercase());
    (1..).zip(names.split(' ')).find(|(_, name)| begins(name) == word).map(|(place, _)| place)
}

/// The number of a month with an English name.
pub fn month_named(word: &[u8]) -> Option<i64> {
    const MONTHS: &str = "january february march april may june july august september october \
        november december";
    place_among(MONTHS, word)
}

fn calendar_date(rest: &mut Scanner, spelling: &Spelling) -> Option<LocalTime> {
    const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
    let text = rest.0;
    let mut parts: [&[u8]; 3] = [&[]; 3];
    let (mut count, mut month_name, mut separator) = (0, None, &[][..]);
    while count + usize::from(month_name.is_some()) < 3 {
        separator = rest.gap();
        match rest.digits() {
            [] => match rest.word() {
                word if is_one_of(word, &["st", "nd", "rd", "th"]) => {}
                word if place_among(WEEKDAYS, word).is_some() => {}
                word => month_name = Some(month_named(word)?),
            },
            whole if whole.len() == 8 && count == 0 => {
                return midnight(digits(&whole[..4])?, digits(&whole[4..6])?, digits(&whole[6..])?);
            }
            part => (parts[count], count) = (part, count + 1),
        }
    }
    let year = |part: &[u8]| match (part.len(), digits(part)?) {
        (2, year @ ..70) => Some(2000 + year),
        (2, year) => Some(1900 + year),
        (_, year) => Some(year),
    };
    let (first, second) = (digits(parts[0])?, digits(parts[1])?);
    match (month_name, parts[0].len()) {
        (Some(month), 4) => return midnight(first, month, second),
        (Some(month), _) => return midnight(year(parts[1])?, month, first),
        (None, 4) => return midnight(first, second, digits(parts[2])?),
        // `19-07-21` may as well begin with its year.
        _ if parts[2].len() == 2 && separator == b"-" => return None,
        _ => {}
    }
    let year = year(parts[2])?;
    match (midnight(year, second, first), midnight(year, first, second)) {
        (Some(either), Some(_)) if first == second => Some(either),
        (Some(day_first), Some(month_first)) => {
            let has_zeros = parts[0][0] == b'0' || parts[1][0] == b'0';
            let usual = match separator {
                // No country writes the month first with dots.
                [b'.', ..] => Some(true),
                b"/" if spelling.is_american && !has_zeros => Some(false),
                _ => None,
            };
            Some(if spelling.day_first.decide(text, usual) { day_first } else { month_first })
        }
        (day_first, month_first) => {
            day_first.or(month_first).inspect(|_| spelling.day_first.saw(day_first.is_some()))
        }
    }
}

fn time_of_day(rest: &mut Scanner) -> Option<i32> {
    let (mut hour, minute) = match rest.digits() {
        compact if matches!(compact.len(), 4 | 6) => (digits(&compact[..2])?, &compact[2..4]),
        hour if hour.len() <= 2 && (rest.eat(":") || rest.eat(".") || rest.eat("h")) => {
            (digits(hour)?, rest.digits())
        }
        _ => return None,
    };
    if rest.eat(":") || rest.eat(".") {
        rest.take_while(|byte| b"0123456789.,".contains(&byte));
    }
    rest.spaces();
    for (word, start) in [("AM", 0), ("PM", 12), ("a.m.", 0), ("p.m.", 12)] {
        if rest.eat(word) {
            hour = (hour <= 12).then_some(hour % 12 + start)?;
            rest.spaces();
            break;
        }
    }
    clock(hour, digits(minute).filter(|_| minute.len() == 2)?)
}

/// Reads `Z`, `UTC`, `+08`, `GMT-0330` and the like, as minutes ahead of UTC.
fn utc_offset(rest: &mut Scanner) -> Option<i32> {
    if (rest.eat("Z") || rest.eat("UTC") || rest.eat("GMT")) && rest.0.is_empty() {
        return Some(0);
    }
    let sign = if rest.eat("+") { 1 } else { (rest.eat("-") || rest.eat("−")).then_some(-1)? };
    let (hours, minutes) = match rest.digits() {
        compact @ [_, _, _, _] => compact.split_at(2),
        hours if rest.eat(":") => (hours, rest.digits()),
        hours => (hours, &b"0"[..]),
    };
    // A zone's name may follow in brackets; the offset alone fixes the instant.
    let is_all = matches!(rest.0, [] | [b'[', .., b']']);
    Some(sign * clock(digits(hours).filter(|&hours| hours < 24 && is_all)?, digits(minutes)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Moment> {
        parse(text.as_bytes(), &Spelling::new(&Options::default(), b',', false))
    }

    #[test]
    fn every_spelling_of_a_date_is_the_same_day() {
        let spellings = "2019-07-21|2019/7/21|20190721|7/21/2019|21/07/19|21.07.2019|21-Jul-19|\
            21JUL2019|Sunday, July 21st, 2019|2019年7月21日|43667";
        for text in spellings.split('|') {
            assert_eq!(date(text).unwrap(), Date::constant(2019, 7, 21), "{text}");
        }
        for text in ["01/02/2019", "2019-02-30", "19-07-21", "July", "1970-01-01", ""] {
            assert!(date(text).is_err(), "{text}");
        }
    }

    #[test]
    fn every_spelling_of_an_instant_is_the_same_minute() {
        let spellings = "2016-07-01T00:30Z|2016-07-01 00:30:59.5 UTC|20160701T0030Z|1467333000|\
            2016-07-01T08:30+08:00|2016-06-30T21:00:00-0330|6/30/2016 8:30 PM -04|1467333000000|\
            2016-07-01T02:30+02:00[Europe/Oslo]|1467333000.0|2016-06-30t24:00-00:30";
        for text in spellings.split('|') {
            assert_eq!(read(text), Some(Moment::Instant(Time(1_467_333_000 / 60))), "{text}");
        }
        assert_eq!(read("2016-07-01 00:30 EST"), None);
        assert_eq!(read("1.47E+09"), None);
    }

    #[test]
    fn clock_times() {
        for (text, minutes) in [("5", 5), ("905.0", 545), ("2400", DAY), ("12:05 AM", 5)] {
            assert_eq!(read(text), Some(Moment::Clock(minutes)), "{text}");
        }
        for text in ["2401", "960", "9:5", "13:00 PM", "9.5", "-5"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
