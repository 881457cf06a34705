//! Raw METAR text: one report a line, or bulletins whose reports run over lines and end with `=`.

use super::calendar::Calendar;
use super::groups::is_wind;
use super::heading::{Heading, is_keyword, parse_revision};
use super::metar::{EMPTY, FORECAST, GARBLED, Metar, parse_reports, split_groups};
use super::stations::{OTHER_STATION, is_icao_code};
use super::values::IMPOSSIBLE;
use super::{Report, count_readings};
use crate::airports::Airports;
use crate::read::Options;
use crate::read::limits;
use crate::read::moment::{self, Moment};
use crate::read::report::{Reason, Tally, excerpt};
use crate::read::spelling::Spelling;
use crate::read::table::Text;
use crate::records::Observation;
use anyhow::{Context, Result};
use offblock_airport::Time;
use std::io::{BufRead, BufReader, Read};

/// Whether `text` starts as raw reports do.
pub fn is_raw(text: &Text) -> bool {
    let head = text.head.to_ascii_uppercase();
    let mut lines = head.split(|byte| b"\r\n=\"".contains(byte));
    lines.any(|line| Heading::find(&split_groups(line), false).is_some())
}

/// The time stamp that starts `line`: `2019/11/01 00:51` or `201911010051`.
fn parse_stamp(line: &[u8], spelling: &Spelling) -> Option<Time> {
    let starts_with_year = line.starts_with(b"19") || line.starts_with(b"20");
    let end = line.windows(2).position(|it| it[0] <= b' ' && it[1].is_ascii_alphabetic());
    let text = line[..end.unwrap_or(line.len())].trim_ascii();
    let has_full_year = text.get(..4)?.iter().all(u8::is_ascii_digit) && text.len() >= 8;
    match moment::parse(text, spelling).filter(|_| starts_with_year && has_full_year)? {
        Moment::Day(at) | Moment::Local(at) => Some(Time(at.0)),
        Moment::Instant(at) => Some(at),
        Moment::Clock(_) => None,
    }
}

/// What a bulletin's framing says about the reports under it.
#[derive(Clone, Copy, Default)]
struct Framing {
    is_forecast: bool,
    revision: u8,
}

impl Framing {
    /// Parses a WMO abbreviated heading (`SAUS70 KWBC 081400 CCA`) or a type (`METAR COR`), which
    /// follows the `current` framing.
    fn parse(groups: &[&[u8]], current: Self) -> Option<Self> {
        let revision = groups.iter().filter_map(|group| parse_revision(group)).max().unwrap_or(0);
        match groups {
            [[b'S', b'A' | b'P', _, _, _, _], [_, _, _, _], ..] => {
                Some(Self { is_forecast: false, revision })
            }
            [[b'F', b'C' | b'T', _, _, _, _], [_, _, _, _], ..] => {
                Some(Self { is_forecast: true, revision })
            }
            [kind @ (b"METAR" | b"SPECI" | b"TAF"), rest @ ..]
                if rest.iter().all(|group| is_keyword(group)) =>
            {
                Some(Self {
                    is_forecast: *kind == b"TAF",
                    revision: revision.max(current.revision),
                })
            }
            _ => None,
        }
    }
}

/// Joins lines into reports, and decodes them.
struct Parser<'a> {
    airports: &'a Airports,
    calendar: Calendar,
    source_name: &'a str,
    tally: &'a mut Tally,
    framing: Framing,
    /// The text that is not yet decoded, and the number of its first line.
    pending: Vec<u8>,
    pending_line: u64,
    reports: Vec<Report>,
}

impl Parser<'_> {
    /// Adds `metar` to the reports, and returns a warning if one of its readings was dropped.
    fn add_report(&mut self, metar: Metar) -> Result<Option<&'static Reason>, &'static Reason> {
        if self.framing.is_forecast && !metar.origin.is_some_and(|(_, issued)| issued.has_suffix) {
            return Err(&FORECAST);
        }
        let (station, issued) = metar.origin.ok_or(&GARBLED)?;
        let airport = self.airports.find(station).ok_or(&OTHER_STATION)?;
        let at = self.calendar.resolve(airport, issued)?;
        let (weather, impossible) = metar.values.finish(true);
        if count_readings(&weather) == 0 {
            return Err(&EMPTY);
        }
        let revision = metar.revision.max(self.framing.revision);
        let observation = Observation { at, airport, weather };
        self.reports.push(Report::new(observation, revision, self.reports.len()));
        self.tally.used += 1;
        Ok(impossible.map(|_| &IMPOSSIBLE))
    }

    /// Decodes the pending text.
    fn flush(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        for report in parse_reports(&self.pending) {
            if let Ok(Some(reason)) | Err(reason) = report.and_then(|it| self.add_report(it)) {
                self.tally.count(*reason, || {
                    let text = excerpt(&String::from_utf8_lossy(self.pending.trim_ascii()));
                    format!("{}, line {}: {text}", self.source_name, self.pending_line)
                })?;
            }
        }
        self.pending.clear();
        Ok(())
    }

    fn append_groups(&mut self, groups: &[&[u8]], line: u64) {
        if self.pending.is_empty() {
            self.pending_line = line;
        }
        for group in groups {
            self.pending.extend_from_slice(group);
            self.pending.push(b' ');
        }
    }

    /// Processes `piece`, which is the part of line `line` up to a carriage return or an `=`.
    fn push_line(&mut self, piece: &[u8], line: u64, spelling: &Spelling) -> Result<()> {
        let is_text = |byte: &u8| byte.is_ascii_graphic() && !b"\",;".contains(byte);
        let (Some(from), Some(to)) =
            (piece.iter().position(is_text), piece.iter().rposition(is_text))
        else {
            return Ok(());
        };
        let text = piece[from..=to].to_ascii_uppercase();
        if text.starts_with(b"#") {
            return self.flush();
        }
        let groups = split_groups(&text);
        let is_terminated = text.ends_with(b"=");
        let is_continuation = !self.pending.is_empty() && matches!(piece[0], b' ' | b'\t');
        let stamp = parse_stamp(&text, spelling);
        if let Some(stamp) = stamp {
            self.flush()?;
            self.calendar.set_stamp(stamp);
            self.framing = Framing::default();
        }
        if let Some(heading) = Heading::find(&groups, is_continuation) {
            let (prefix, report) = groups.split_at(heading.span.start);
            if is_continuation && stamp.is_none() {
                self.append_groups(prefix, line);
            }
            self.flush()?;
            self.append_groups(report, line);
        } else if let Some(framing) = Framing::parse(&groups, self.framing) {
            self.flush()?;
            self.framing = framing;
        } else if stamp.is_none() {
            // A report with an unreadable time must not add its readings to the one before it.
            let starts_report =
                groups.first().is_some_and(|first| is_icao_code(first) || is_keyword(first))
                    && groups.iter().take(5).any(|group| is_wind(group) || *group == b"NIL");
            if starts_report && !is_continuation {
                self.flush()?;
            }
            // A single word between reports is a sequence number, or `NNNN`.
            if groups.len() > 1 || !self.pending.is_empty() {
                self.append_groups(&groups, line);
            }
        }
        if is_terminated { self.flush() } else { Ok(()) }
    }
}

/// Reads every report in `text`.
pub fn read(
    text: Text,
    source_name: &str,
    airports: &Airports,
    options: &Options,
    tally: &mut Tally,
) -> Result<Vec<Report>> {
    tally.layouts.insert("METAR");
    let spelling = Spelling::new(options, b',', false);
    let mut parser = Parser {
        airports,
        calendar: Calendar::new(options)?,
        source_name,
        tally,
        framing: Framing::default(),
        pending: Vec::new(),
        pending_line: 0,
        reports: Vec::new(),
    };
    let (mut lines, mut bytes) = (BufReader::new(text.bytes), Vec::new());
    for line in 1.. {
        bytes.clear();
        if lines.by_ref().take(limits::ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        limits::check_row(bytes.len() + parser.pending.len())
            .with_context(|| format!("line {line}"))?;
        for piece in bytes.split_inclusive(|byte| b"\r=".contains(byte)) {
            parser.push_line(piece, line, &spelling)?;
        }
    }
    parser.flush()?;
    Ok(parser.reports)
}
