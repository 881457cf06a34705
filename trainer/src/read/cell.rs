//! One cell's text: its padding, the words for "missing", and numbers.

use super::spelling::Spelling;

/// The cell without its padding, and without what makes a spreadsheet keep it as text: `'0730`
/// and `="0730"`.
#[inline(always)]
pub fn trim(cell: &[u8]) -> &[u8] {
    // Digits, letters and the minus sign lie in this range, and no padding does.
    let is_plain = |byte: &u8| matches!(byte, b'-'..=b'z');
    if cell.first().is_none_or(is_plain) && cell.last().is_none_or(is_plain) {
        cell
    } else {
        trim_padded(cell)
    }
}

fn trim_padded(mut cell: &[u8]) -> &[u8] {
    loop {
        cell = match cell.trim_ascii() {
            [b'"', inner @ .., b'"'] | [b'=', b'"', inner @ .., b'"'] => inner,
            [b'\'', inner @ .., b'\''] | [b'\'', inner @ ..] => inner,
            // A no-break space, and the NUL that fixed-width exports leave.
            [0xc2, 0xa0, inner @ ..] | [inner @ .., 0xc2, 0xa0] | [inner @ .., 0] => inner,
            cell => return cell,
        }
    }
}

/// Whether `text` is one of the `words`, in any letter case.
#[inline]
pub fn is_one_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a trimmed cell says that there is no value.
#[inline(always)]
pub fn is_missing(text: &[u8]) -> bool {
    match text {
        [] => true,
        [b'0'..=b'9', ..] | [_, b'0'..=b'9', ..] => false,
        [b'N' | b'n', ..] => is_one_of(text, &["NA", "NaN", "N/A", "NaT", "null", "None"]),
        [b'A'..=b'Z', _, ..] => false,
        _ => is_one_of(text, &["M", "#N/A", "<NA>", "\\N", "-", "--", "–", "—", "?"]),
    }
}

/// The value of the digits that `text` starts with, if it has one to eighteen, and the rest.
#[inline(always)]
fn leading(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut value, mut rest) = (0i64, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (value, rest) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), after);
    }
    (1..=18).contains(&(text.len() - rest.len())).then_some((value, rest))
}

/// The value of one to eighteen digits.
#[inline(always)]
pub fn digits(text: &[u8]) -> Option<i64> {
    leading(text).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}

/// Splits `text` after its leading digits.
#[inline]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// A number with either decimal mark, perhaps with its thousands grouped. `spelling` learns from
/// numbers that show which mark the file uses, and decides those that do not, such as `1,234`.
#[inline(always)]
pub fn number(text: &[u8], spelling: &Spelling) -> Option<f64> {
    let (sign, unsigned) = text.strip_prefix(b"-").map_or((1, text), |unsigned| (-1, unsigned));
    match leading(unsigned) {
        Some((whole, [])) => Some((sign * whole) as f64),
        Some((whole, b".0" | b".00")) => {
            spelling.decimal_comma.saw(false);
            Some((sign * whole) as f64)
        }
        _ => spelled(str::from_utf8(text).ok()?, spelling, false),
    }
}

/// The same for a cell that should hold a whole number, in which `1,234` can only be thousands.
#[inline]
pub fn whole_number(text: &[u8], spelling: &Spelling) -> Option<f64> {
    match leading(text)? {
        (_, [] | b".0") => number(text, spelling),
        _ => spelled(str::from_utf8(text).ok()?, spelling, true),
    }
}

/// A number's sign, in any of the places where people put it, and the rest.
fn split_sign(text: &str) -> (f64, &str) {
    let in_brackets = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(['-', '−']).or(text.strip_suffix('-')).or_else(in_brackets) {
        Some(unsigned) => (-1.0, unsigned),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn spelled(cell: &str, spelling: &Spelling, is_whole: bool) -> Option<f64> {
    const GROUPERS: [char; 7] = ['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
    let (sign, text) = split_sign(cell);
    if text.starts_with(['-', '+']) {
        return None;
    }
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let leads =
        |part: &str| matches!(part.len(), 1..=3) && is_digits(part) && !part.starts_with('0');
    let is_grouped = |part: &str| {
        let mut groups = part.split(GROUPERS);
        groups.next().is_some_and(leads) && groups.all(|it| it.len() == 3 && is_digits(it))
    };
    let (mut whole, mut fraction, mut has_comma, mut shown) = (text, "", false, None);
    if let Some(at) = text.rfind(['.', ',']) {
        let (before, mark, after) = (&text[..at], &text[at..=at], &text[at + 1..]);
        has_comma = mark == ",";
        let decimal_comma = if !(leads(before) && is_grouped(text)) {
            *shown.insert(before.contains(mark) != has_comma)
        } else if is_whole && after != "000" {
            *shown.insert(!has_comma)
        } else {
            // Spreadsheets separate cells by semicolons where the comma is the decimal mark.
            let usual = match spelling.delimiter {
                b',' => Some(false),
                delimiter => (has_comma == (delimiter == b';')).then_some(has_comma),
            };
            spelling.decimal_comma.decide(cell.as_bytes(), usual)
        };
        if decimal_comma == has_comma {
            (whole, fraction) = (before, after);
        }
    }
    let value: f64 = if whole.contains(GROUPERS) {
        let plain = is_grouped(whole).then(|| whole.replace(GROUPERS, ""))?;
        format!("{plain}.{fraction}").parse().ok()?
    } else if has_comma {
        text.replace(',', ".").parse().ok()?
    } else {
        text.parse().ok()?
    };
    shown.inspect(|&shown| spelling.decimal_comma.saw(shown));
    Some(sign * value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_in_every_spelling_that_shows_its_mark() {
        let read = |text: &str| number(trim(text.as_bytes()), &Spelling::default());
        let spellings = "-1234.5|-1234,5|-1,234.5|1.234,50-|−1 234,5|(1234.5)| -1.2345e3\u{a0}";
        for text in spellings.split('|') {
            assert_eq!(read(text), Some(-1234.5), "{text}");
        }
        assert_eq!(read("1.234.567"), Some(1_234_567.0));
        assert_eq!(read("0,125"), Some(0.125));
        assert_eq!(read("=\"0730\""), Some(730.0));
        for text in ["21.07.2019", "1,2,3", "--1", "12 minutes", "1 2", ".", "-"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
