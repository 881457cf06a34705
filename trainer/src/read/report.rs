//! What a run says about its input: rows, period, airports, and what was skipped and why.

use super::source::Source;
use crate::iso::Iso;
use crate::terminal::log_line;
use anyhow::{Result, bail};
use offblock_airport::{Code, Time};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What becomes of a row that has a flaw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The file cannot be read without the user's help.
    Stop,
    /// The row cannot be used.
    Skip,
    /// The row is sound, but is not a record: a daily summary, a repeated header.
    PassOver,
    /// The row is used, without one of its values.
    Keep,
    /// The whole file is something else that lies beside the tables.
    OtherFile,
}

/// Something wrong with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason(pub Outcome, pub &'static str);

/// The start of a user's text, safe to print on a terminal.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 160;
    let shown = text.chars().take(LENGTH).map(|it| if it.is_control() { ' ' } else { it });
    shown.chain(text.chars().nth(LENGTH).map(|_| '…')).collect()
}

/// `count` things, such as "1,204 rows".
fn counted(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Counts the rows of one or more tables.
#[derive(Default)]
pub struct Tally {
    /// Rows that became records.
    pub used: u64,
    pub layouts: BTreeSet<&'static str>,
    /// By reason: how many rows, and one of them.
    flaws: BTreeMap<Reason, (u64, String)>,
}

impl Tally {
    /// Counts a flaw, and fails if it is one that stops the reading.
    pub fn count(&mut self, reason: Reason, example: impl FnOnce() -> String) -> Result<()> {
        if reason.0 == Outcome::Stop {
            bail!("{}\n    {}", reason.1, example());
        }
        self.flaws.entry(reason).or_insert_with(|| (0, example())).0 += 1;
        Ok(())
    }

    /// Counts a flaw of a row that was already counted as used.
    pub fn count_accepted_row(&mut self, reason: Reason, example: impl FnOnce() -> String) {
        self.used -= u64::from(reason.0 != Outcome::Keep);
        self.flaws.entry(reason).or_insert_with(|| (0, example())).0 += 1;
    }

    pub fn add(&mut self, other: Self) {
        self.used += other.used;
        self.layouts.extend(other.layouts);
        for (reason, (count, example)) in other.flaws {
            self.flaws.entry(reason).or_insert((0, example)).0 += count;
        }
    }

    fn with(&self, outcome: Outcome) -> u64 {
        self.flaws.iter().filter(|(reason, _)| reason.0 == outcome).map(|(_, it)| it.0).sum()
    }

    /// Fails if much of a table is unusable: over half, or over a fifth and ten rows.
    pub fn check(&self) -> Result<()> {
        let skipped = self.with(Outcome::Skip);
        let rows = self.used + skipped;
        if skipped * 2 > rows || (skipped * 5 > rows && skipped >= 10) {
            bail!("too much of it cannot be used: {skipped} of {}{self}", counted(rows, "row"));
        }
        Ok(())
    }

    /// Says on standard error that `kept` records of a kind, which `cover` something, were read.
    pub fn say(&self, kept: usize, thing: &str, sources: &[Source], cover: &str) -> Result<()> {
        let files = counted(sources.len() as u64 - self.with(Outcome::OtherFile), "file");
        if kept == 0 {
            let names = Vec::from_iter(sources.iter().map(|it| it.name.as_str())).join(", ");
            bail!(
                "no {thing} was found in {}: no usable row follows a header{self}",
                excerpt(&names)
            );
        }
        let layouts = Vec::from_iter(self.layouts.iter().copied()).join(", ");
        let rows =
            counted(self.used + self.with(Outcome::Skip) + self.with(Outcome::PassOver), "row");
        let things = counted(kept as u64, thing);
        let mut text = format!("read {things} from {rows} in {files} ({layouts}){cover}");
        let repeats = self.used.saturating_sub(kept as u64);
        if repeats > 0 {
            text += &format!("\n  merged {}: the same {thing} again", counted(repeats, "row"));
        }
        log_line!("{text}{self}");
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Reason(outcome, why), (count, example)) in &self.flaws {
            let (verb, thing) = match outcome {
                Outcome::Keep => ("kept", "row"),
                Outcome::OtherFile => ("skipped", "file"),
                _ => ("skipped", "row"),
            };
            write!(out, "\n  {verb} {}: {why}\n    {example}", counted(*count, thing))?;
        }
        Ok(())
    }
}

/// The period and the airports that records cover.
pub struct Coverage {
    pub first: Time,
    pub last: Time,
    /// By code: how many records name the airport.
    mentions: Vec<u32>,
}

impl Coverage {
    pub fn of<const N: usize>(records: impl Iterator<Item = (Time, [Code; N])>) -> Self {
        let mut all =
            Self { first: Time(i32::MAX), last: Time(i32::MIN), mentions: vec![0; 1 << 16] };
        for (time, airports) in records {
            (all.first, all.last) = (all.first.min(time), all.last.max(time));
            for airport in airports {
                let mentions = &mut all.mentions[usize::from(airport.0)];
                *mentions = mentions.saturating_add(1);
            }
        }
        all
    }

    pub fn has(&self, airport: Code) -> bool {
        self.mentions[usize::from(airport.0)] > 0
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 5;
        let mut airports: Vec<_> = (0..=u16::MAX).map(Code).filter(|&it| self.has(it)).collect();
        airports.sort_by_key(|airport| std::cmp::Reverse(self.mentions[usize::from(airport.0)]));
        let names: Vec<_> = airports.iter().take(NAMED).map(Code::to_string).collect();
        write!(
            out,
            "from {} to {}, at {} ({}{})",
            Iso::new(self.first),
            Iso::new(self.last),
            counted(airports.len() as u64, "airport"),
            names.join(", "),
            if airports.len() > NAMED { ", …" } else { "" },
        )
    }
}
