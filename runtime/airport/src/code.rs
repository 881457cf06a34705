//! Names packed into integers: airport and carrier codes, and aircraft registrations.

use bytemuck::{Pod, Zeroable};
use core::fmt::{self, Write};
use serde::{Deserialize, Serialize};

/// Digits and letters, and zero for "no character".
const RADIX: u32 = 37;

#[inline]
const fn digit(byte: u8) -> Option<u32> {
    match (byte as char).to_digit(36) {
        Some(digit) => Some(digit + 1),
        None => None,
    }
}

/// An airport's or a carrier's code: one to three letters or digits. Codes sort as their text does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Code(pub u16);

impl Code {
    /// No code; it prints as nothing.
    pub const NONE: Self = Self(0);

    /// Packs `text`, in either letter case. `None` unless it is one to three letters or digits.
    #[inline]
    pub fn new(text: impl AsRef<[u8]>) -> Option<Self> {
        let packed = match *text.as_ref() {
            [a] => digit(a)? * RADIX * RADIX,
            [a, b] => (digit(a)? * RADIX + digit(b)?) * RADIX,
            [a, b, c] => (digit(a)? * RADIX + digit(b)?) * RADIX + digit(c)?,
            _ => return None,
        };
        Some(Self(packed as u16))
    }

    /// The code's characters, in upper case.
    pub fn chars(self) -> impl Iterator<Item = char> {
        let packed = u32::from(self.0);
        [packed / (RADIX * RADIX), packed / RADIX % RADIX, packed % RADIX]
            .into_iter()
            .filter_map(|digit| char::from_digit(digit.checked_sub(1)?, 36))
            .map(|character| character.to_ascii_uppercase())
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chars().try_for_each(|character| out.write_char(character))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// An aircraft's identity, made from its registration. It is compared, never shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Tail(pub u32);

impl Tail {
    /// The aircraft is not known.
    pub const UNKNOWN: Self = Self(0);

    /// Words for no aircraft. Each would otherwise be one aircraft that flies all such flights.
    const BLANKS: [Self; 8] = [
        Self::packed(b"M"),
        Self::packed(b"NA"),
        Self::packed(b"NaN"),
        Self::packed(b"NaT"),
        Self::packed(b"None"),
        Self::packed(b"null"),
        Self::packed(b"UNKNOW"),
        Self::packed(b"UNKNOWN"),
    ];

    /// Reads the letters and digits of `registration`. Without any, or with a word for none such
    /// as `N/A`, `null` or `UNKNOWN`, the aircraft is unknown.
    pub fn new(registration: impl AsRef<[u8]>) -> Self {
        let tail = Self::packed(registration.as_ref());
        if Self::BLANKS.contains(&tail) { Self::UNKNOWN } else { tail }
    }

    /// Up to six are packed exactly. More are hashed into the numbers that six cannot reach.
    #[inline]
    const fn packed(mut text: &[u8]) -> Self {
        const EXACT: u64 = (RADIX as u64).pow(6);
        let mut packed = 0u64;
        while let [byte, rest @ ..] = text {
            if let Some(digit) = digit(*byte) {
                packed = packed.wrapping_mul(RADIX as u64).wrapping_add(digit as u64);
            }
            text = rest;
        }
        Self(if packed < EXACT { packed } else { EXACT + packed % ((1 << 32) - EXACT) } as u32)
    }
}
