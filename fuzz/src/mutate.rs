//! Small changes to an input that mostly keep its layout, and so get past a parser's first checks.

use crate::Target;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};

/// As floats: the infinities, NaN, the greatest and the least. As integers: the ends of each range.
const EXTREMES: [u32; 12] = [
    0x7f80_0000,
    0xff80_0000,
    0x7fc0_0000,
    0x7f7f_ffff,
    0xff7f_ffff,
    1,
    0,
    0x8000_0000,
    0x7fff_ffff,
    0xffff_ffff,
    0x8000_8000,
    0x8080_8080,
];

/// Replaces a cell or a word, puts one in, or repeats or drops a line.
fn change_text(bytes: &mut Vec<u8>, words: &str, random: &mut StdRng) {
    let at = random.random_range(0..bytes.len());
    let around = |edges: &[u8]| {
        let is_edge = |byte: &u8| edges.contains(byte);
        bytes[..at].iter().rposition(is_edge).map_or(0, |edge| edge + 1)
            ..bytes[at..].iter().position(is_edge).map_or(bytes.len(), |edge| at + edge)
    };
    let (cell, line) = (around(b", \n="), around(b"\n"));
    let word = words.split('|').choose(random).unwrap_or_default().as_bytes();
    let (place, new) = match random.random_range(0..10) {
        0 => (at..at + 1, vec![random.random()]),
        1 => (at..at + 1, vec![random.random_range(b'0'..=b'9')]),
        2 => (line.start..line.start, [&bytes[line], b"\n"].concat()),
        3 => (line, Vec::new()),
        4 => (at..at, word.to_vec()),
        _ => (cell, word.to_vec()),
    };
    bytes.splice(place, new);
}

/// Changes a byte, a word or a `postcard` integer.
fn change_binary(bytes: &mut Vec<u8>, random: &mut StdRng) {
    // In a model file the program, and the tables that point into the weights, lie near the end.
    let reach = *[24, 200, 1500, usize::MAX, usize::MAX].choose(random).unwrap();
    let at = random.random_range(bytes.len().saturating_sub(reach)..bytes.len());
    let extreme = *EXTREMES.choose(random).unwrap();
    match random.random_range(0..8) {
        0 | 1 => bytes[at] = random.random(),
        2 | 3 => bytes[at] = bytes[at].wrapping_add_signed(random.random_range(-2..=2)),
        4 => bytes[at] = random.random_range(0..3),
        5 | 6 => {
            let from = if random.random() { at } else { at / 4 * 4 };
            bytes[from..].iter_mut().zip(extreme.to_le_bytes()).for_each(|(old, new)| *old = new);
        }
        _ => {
            let goes_on = |byte: &&u8| **byte >= 0x80;
            let start = at - bytes[..at].iter().rev().take(4).take_while(goes_on).count();
            let end = at + 1 + bytes[at..].iter().take(4).take_while(goes_on).count();
            let near = extreme.wrapping_sub(random.random_range(0..3));
            let number = if random.random() { near } else { near >> random.random_range(0..32u32) };
            bytes.splice(start..end.min(bytes.len()), crate::encoded(&number));
        }
    }
}

impl Target {
    /// The input with one to three changes.
    pub fn mutated(&self, input: &[u8], random: &mut StdRng) -> Vec<u8> {
        let mut bytes = input.to_vec();
        for _ in 0..random.random_range(1..4) {
            match self.words {
                _ if bytes.is_empty() => bytes.push(random.random()),
                Some(words) => change_text(&mut bytes, words, random),
                None => change_binary(&mut bytes, random),
            }
        }
        bytes
    }
}
