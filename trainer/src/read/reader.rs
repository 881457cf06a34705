//! The one reader under every layout: opens each source, binds its columns, walks its rows, and
//! counts those that fail.

use super::cell::trim;
use super::clocks::{Clocks, Zone};
use super::layout::{Columns, Field, Kind, Layout};
use super::report::{Outcome, Reason, Tally, excerpt};
use super::row::{Flaw, Row};
use super::source::Source;
use super::spelling::Spelling;
use super::table::{self, Contents, Table, Text};
use super::{ColumnMap, Options, binding};
use crate::airports::Airports;
use anyhow::{Context, Result, anyhow, ensure};
use csv::ByteRecord;
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;
use std::sync::Mutex;

const RAGGED: Reason = Reason(Outcome::Skip, "the cells do not line up with the header");
const HEADER_AGAIN: Reason = Reason(Outcome::PassOver, "the header again");
const OTHER_HEADER: Reason = Reason(
    Outcome::Stop,
    "a second header differs from the first; give the two tables as separate files",
);
const OTHER_FILE: Reason = Reason(Outcome::OtherFile, "no header with known column names");

/// A table whose columns are known, ready to be walked.
pub struct Reader<'a, F: 'static> {
    pub layout: &'static Layout<F>,
    pub columns: Columns<F>,
    kind: &'static Kind<F>,
    /// The zone of times without an offset, if the user or the layout says it.
    zone: Option<Zone>,
    table: Table<'a>,
    name: &'a str,
    map: &'a ColumnMap,
    pub spelling: &'a Spelling,
    tally: &'a mut Tally,
}

impl<F: Field> Reader<'_, F> {
    /// Whether times without an offset can be read.
    pub fn has_zone(&self) -> bool {
        self.zone.is_some()
    }

    /// The rows above the header, each with its cells joined by commas.
    pub fn get_titles(&self) -> &[String] {
        &self.table.titles
    }

    pub fn clocks<'b>(&self, airports: &'b Airports) -> Clocks<'b> {
        Clocks::new(airports, self.zone.clone().unwrap_or(Zone::Local))
    }

    /// What is wrong with a row that is a header, as where files were joined end to end.
    fn as_header(&self, record: &ByteRecord) -> Option<Flaw<F>> {
        if record.iter().any(|cell| trim(cell).first().is_some_and(u8::is_ascii_digit)) {
            return None;
        }
        let cells = table::cells(record);
        let is_same = self.columns.is_under(&cells);
        let is_header = is_same || self.kind.likeness(&cells, self.map) > 0;
        is_header.then_some(Flaw(if is_same { &HEADER_AGAIN } else { &OTHER_HEADER }, None))
    }

    #[cold]
    fn count(
        &mut self,
        Flaw(reason, field): Flaw<F>,
        record: &ByteRecord,
        line: u64,
    ) -> Result<()> {
        self.tally.count(*reason, || {
            let cells = table::cells(record);
            let column = field.and_then(|field| self.columns.get(field));
            let blamed = column.map_or(String::new(), |(at, _)| {
                format!(", {} is `{}`", excerpt(&self.columns.header[at]), excerpt(&cells[at]))
            });
            let text = cells.join(&char::from(self.table.delimiter).to_string());
            format!("{}, line {line}{blamed}: {}", self.name, excerpt(&text))
        })
    }

    /// Gives each row to `take`, and counts what it says of them.
    pub fn for_each(mut self, mut take: impl FnMut(&Row<F>) -> Result<(), Flaw<F>>) -> Result<()> {
        let used: Vec<_> = self.columns.used().collect();
        self.table.records.need_only(&used);
        binding::assign_roles(&mut *self.table.records, &self.columns, self.map);
        let (needed, named) = (used.iter().max().map_or(0, |it| it + 1), self.columns.header.len());
        let mut record = ByteRecord::new();
        while let Some(line) = self.table.records.next(&mut record)? {
            if table::is_blank(&record) {
                continue;
            }
            let format = self.map.time_format.as_deref();
            let row = Row::new(&record, &self.columns, self.spelling, format);
            let overflows = (named..record.len()).any(|it| !trim(&record[it]).is_empty());
            let lines_up = record.len() >= needed && !overflows;
            let flaw = match if lines_up { take(&row) } else { Err(Flaw(&RAGGED, None)) } {
                Ok(()) => {
                    self.tally.used += 1;
                    row.first_remark()
                }
                Err(flaw) => self.as_header(&record).or(Some(flaw)),
            };
            if let Some(flaw) = flaw {
                self.count(flaw, &record, line)?;
            }
        }
        Ok(())
    }
}

/// One kind of table, and how to make something of it.
pub trait Read: Sync {
    type Field: Field;
    type Output: Default + Send;
    const KIND: &'static Kind<Self::Field>;

    fn map(options: &Options) -> &ColumnMap;

    fn table(&self, reader: Reader<Self::Field>) -> Result<Self::Output>;

    /// Reads text that has no header, if it is of a form that needs none.
    fn free_text(&self, _: Text, _name: &str, _: &mut Tally) -> Result<Option<Self::Output>> {
        Ok(None)
    }

    /// Reads what `source` holds. With the result come the options to read it again with, if its
    /// cells show that it is not spelled as was assumed.
    fn contents(
        &self,
        contents: Contents,
        source: &Source,
        options: &Options,
        tally: &mut Tally,
    ) -> Result<(Self::Output, Option<Options>)> {
        let (kind, map, name) = (Self::KIND, Self::map(options), &source.name);
        // A wrong delimiter gives rows of one cell, which are not worth matching against layouts.
        let score_header =
            |row: &[String], _: &[String]| if row.len() > 1 { kind.likeness(row, map) } else { 0 };
        let table = match contents.into_table(&score_header)? {
            Ok(table) => table,
            Err(text) => {
                let line = text.first_line();
                if let Some(output) = self.free_text(text, name, tally)? {
                    return Ok((output, None));
                }
                let line = excerpt(&line?);
                // Downloads bring tables of airlines and of terms along. Records have figures.
                ensure!(
                    source.is_found && line.chars().filter(char::is_ascii_digit).count() < 8,
                    "no header with known column names was found; the file starts `{line}`. Put the \
                     columns' names in its first line, or map the names that it has in a --recipe: \
                     [data.{}.columns]",
                    kind.name
                );
                tally.count(OTHER_FILE, || format!("{name}: {line}"))?;
                return Ok(Default::default());
            }
        };
        let table = source.apply_cell_types(table);
        let table = binding::add_partition(table, &source.partition, kind, map)?;
        let (layout, columns) = binding::bind_columns(&table, kind, map)?;
        let zone = map.zone.as_deref().or(layout.zone).map(Zone::named).transpose()?;
        let spelling = &Spelling::new(options, table.delimiter, layout.is_american);
        tally.layouts.insert(if map.columns.is_empty() { layout.name } else { "column map" });
        let reader = Reader { layout, columns, kind, zone, table, name, map, spelling, tally };
        Ok((self.table(reader)?, spelling.correction(options)?))
    }

    /// Reads one source.
    fn source(&self, source: &Source, options: &Options) -> Result<(Self::Output, Tally)> {
        let mut tally = Tally::default();
        let read = source.open(|contents| self.contents(contents, source, options, &mut tally));
        match read.with_context(|| source.name.clone())? {
            (output, Some(corrected)) => {
                drop(output);
                self.source(source, &corrected)
            }
            (output, None) => {
                tally.check().with_context(|| source.name.clone())?;
                Ok((output, tally))
            }
        }
    }

    /// Reads `sources` in parallel, and hands what each gives to `gather`, in no fixed order.
    fn all(
        &self,
        sources: &[Source],
        options: &Options,
        gather: impl FnMut(Self::Output) + Send,
    ) -> Result<Tally> {
        let style =
            ProgressStyle::with_template("reading {msg} {bar:30} {pos}/{len} files, {eta}")?;
        let bar = ProgressBar::new(sources.len() as u64).with_style(style);
        let bar = bar.with_message(Self::KIND.name).with_finish(ProgressFinish::AndClear);
        let gather = Mutex::new(gather);
        let read = |source| {
            let (output, tally) = self.source(source, options)?;
            gather.lock().map_err(|_| anyhow!("a reader failed"))?(output);
            Ok(tally)
        };
        let sources = sources.par_iter().with_max_len(1);
        let tallies: Result<Vec<_>> = sources.map(read).progress_with(bar).collect();
        let mut all = Tally::default();
        tallies?.into_iter().for_each(|tally| all.add(tally));
        Ok(all)
    }
}
