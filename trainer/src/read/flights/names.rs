//! Carriers, flight numbers and tail numbers, as files write them.

use crate::read::cell::{digits, is_one_of, split_digits, whole_number};
use crate::read::spelling::Spelling;
use offblock_airport::{Code, Tail};
use std::collections::HashMap;
use std::sync::LazyLock;

/// The ICAO and IATA codes of large airlines. Any other three-letter code stays as it is.
const AIRLINES: &str = "AAL:AA AAY:G4 ACA:AC AFR:AF AIC:AI AMX:AM ANA:NH ANZ:NZ ASA:AS ASH:YV \
    AUA:OS AWI:ZW BAW:BA CBJ:JD CCA:CA CDG:SC CES:MU CHH:HU CPA:CX CQH:9C CSC:3U CSH:FM CSN:CZ \
    CSZ:ZH CXA:MF DAL:DL DKH:HO DLH:LH EDV:9E EIN:EI ENY:MQ ETD:EY EZY:U2 FFT:F9 FIN:AY GCR:GS \
    GJS:G7 HAL:HA IBE:IB IGO:6E JAL:JL JBU:B6 JIA:OH KAL:KE KLM:KL NKS:NK PDT:PT QFA:QF QTR:QR \
    QXE:QX RPA:YX RYR:FR SAS:SK SCX:SY SIA:SQ SKW:OO SWA:WN SWR:LX TAP:TP THY:TK UAE:EK UAL:UA \
    VIR:VS WJA:WS WZZ:W6";

/// The carrier that `text` names. BTS marks a code's earlier holder as in `PA (1)`.
#[inline]
pub fn carrier(text: &[u8]) -> Option<Code> {
    static IATA: LazyLock<HashMap<Code, Code>> = LazyLock::new(|| {
        let pairs = AIRLINES.split(' ').filter_map(|pair| pair.split_once(':'));
        pairs.filter_map(|(icao, iata)| Code::new(icao).zip(Code::new(iata))).collect()
    });
    match text {
        [code @ .., b'.'] if !code.ends_with(b".") => carrier(code),
        [_, _, _] => Code::new(text).map(|code| *IATA.get(&code).unwrap_or(&code)),
        [code @ .., b'(', _, b')'] => Code::new(code.trim_ascii()),
        _ => Code::new(text),
    }
}

/// The carrier, if any, and the number in `1545`, `1545.0`, `CA112`, `3U 8726` or `CSN695X`.
#[inline]
pub fn designator(text: &[u8], spelling: &Spelling) -> Option<(Option<Code>, u16)> {
    let number = |text: &[u8]| u16::try_from(digits(text)?).ok();
    let prefix = match (split_digits(text), text) {
        ((whole, []), _) => return Some((None, number(whole)?)),
        // `9E1` is a designator, not ninety.
        (([_, ..], [b'.' | b',' | b' ' | 0x80.., ..]), _) => {
            let value = whole_number(text, spelling)?;
            return (f64::from(value as u16) == value).then_some((None, value as u16));
        }
        ((whole @ [_, _, ..], [_]), _) => return Some((None, number(whole)?)),
        (_, [_, _, third, ..]) if third.is_ascii_alphabetic() => 3,
        _ => 2,
    };
    let (code, rest) = text.split_at_checked(prefix)?;
    let rest = rest.trim_ascii_start();
    let (whole, suffix) = split_digits(rest.strip_prefix(b"-").unwrap_or(rest));
    let is_suffix = suffix.len() <= 2 && suffix.iter().all(u8::is_ascii_alphabetic);
    Some((Some(carrier(code)?), number(whole).filter(|_| is_suffix)?))
}

/// The same for a cell that may list code shares after the operating flight: `CX 636, AY 5852`.
#[inline]
pub fn parse_designators(text: &[u8], spelling: &Spelling) -> Option<(Option<Code>, u16)> {
    designator(text, spelling).or_else(|| {
        let first = text.split(|byte| b",;/|(\n".contains(byte)).next()?;
        designator(first.trim_ascii(), spelling).filter(|(carrier, _)| carrier.is_some())
    })
}

/// The same for a flight that is named outside any table.
pub fn flight_name(text: &str) -> Option<(Option<Code>, u16)> {
    designator(text.trim().as_bytes(), &Spelling::default())
}

/// The registration in `text`, unless it is zeros, is yet to be assigned, or has a letter, accent
/// or symbol outside ASCII. [`Tail::new`] knows the words for none.
#[inline]
pub fn registration(text: &[u8]) -> Option<&[u8]> {
    // Tables that number their aircraft come back from pandas with `7.0` for `7`.
    let text = match text {
        [number @ .., b'.' | b',', b'0'] => number,
        _ => text,
    };
    // Word processors insert typographic spaces, dashes and quotes, and invisible marks.
    let is_typographic = |it: char| {
        it.is_whitespace()
            || matches!(it, '\u{ad}' | '\u{2000}'..='\u{201f}' | '\u{202a}'..='\u{202e}')
            || matches!(it, '\u{2060}' | '\u{2212}' | '\u{feff}')
    };
    let is_foreign = |it: char| !it.is_ascii() && !is_typographic(it);
    let is_none = text.iter().all(|&byte| byte == b'0')
        || is_one_of(text, &["TBA", "TBC", "TBD", "TBN"])
        || (!text.is_ascii() && String::from_utf8_lossy(text).contains(is_foreign));
    (!is_none).then_some(text)
}

/// How tail numbers are written. Flights hold only a number made from each.
#[derive(Debug, Default)]
pub struct Tails(HashMap<Tail, Vec<u8>>);

impl Tails {
    /// Of several spellings the first in order is kept, whichever file it came from.
    pub(super) fn note(&mut self, tail: Tail, text: &[u8]) {
        let known = self.0.entry(tail).or_insert_with(|| text.into());
        if text < known.as_slice() {
            *known = text.into();
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        other.0.iter().for_each(|(&tail, text)| self.note(tail, text));
    }

    /// The tail number's letters, digits and inner hyphens, in upper case.
    pub fn get(&self, tail: Tail) -> String {
        let text = self.0.get(&tail).into_iter().flatten();
        let kept = text.filter(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let kept = kept.skip_while(|&&byte| byte == b'-');
        kept.map(|byte| char::from(byte.to_ascii_uppercase())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_designator_splits_into_carrier_and_number() {
        for (text, carrier, number) in [
            ("1545.0", "", 1545),
            ("1,545", "", 1545),
            ("12A", "", 12),
            ("B61", "B6", 1),
            ("3U 8726", "3U", 8726),
            ("ca-112", "CA", 112),
            ("CSN695X", "CZ", 695),
        ] {
            assert_eq!(
                designator(text.as_bytes(), &Spelling::default()),
                Some((Code::new(carrier), number)),
                "{text}"
            );
        }
        for text in ["70000", "=1+1", "charter", "A"] {
            assert_eq!(designator(text.as_bytes(), &Spelling::default()), None, "{text}");
        }
    }
}
