//! Feature rows under a header, read as a model's inputs. Outputs are matched to rows by their
//! order, so no row is skipped: one that cannot be read stops the reading.

mod columns;
mod decoder;

use super::Options;
use super::cell::trim;
use super::report::{Outcome, Reason, Tally, excerpt};
use super::source::{self, Source};
use super::spelling::Spelling;
use super::table::{self, Table};
use crate::input_schema::{InputSchema, format_names};
use anyhow::{Context, Result, bail, ensure};
use columns::{ColumnMatcher, find_named_columns};
use csv::ByteRecord;
use decoder::{CellError, Decoder};
use std::path::Path;

const EMPTY_ROW: Reason = Reason(Outcome::Keep, "every cell is empty, so every input is missing");
const UNKNOWN_CATEGORY: Reason =
    Reason(Outcome::Keep, "a category was not seen in training, so it is missing, as in LightGBM");

/// A model's input rows.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The name of the column that each input was read from.
    pub names: Vec<String>,
    /// Row by row; NaN where a value is missing.
    pub values: Vec<f32>,
}

/// Reads the `columns` of every row of `table`, each with its decoder. If `is_sheet`, an empty
/// line may have been a row of empty cells.
fn read_values(
    table: &mut Table,
    is_sheet: bool,
    columns: &[usize],
    decoders: &mut [Decoder],
    spelling: &Spelling,
    tally: &mut Tally,
) -> Result<Vec<f32>> {
    table.records.need_only(columns);
    let header = &table.header;
    let last_column = columns.iter().copied().max().unwrap_or(0);
    let cell_count = find_named_columns(header).end.max(last_column + 1);
    let mut values = Vec::new();
    let mut record = ByteRecord::new();
    while let Some(line) = table.records.next(&mut record)? {
        ensure!(
            (header.len() > 1 && !is_sheet) || !table.records.follows_empty_line(&record),
            "there is an empty line near line {line}, which may be a row of missing \
             values: write NA in it, or remove it"
        );
        if table::is_blank(&record) {
            if record.len() == 1 && cell_count > 1 {
                continue;
            }
            tally.count(EMPTY_ROW, || format!("line {line}"))?;
            record = ByteRecord::from(vec![""; cell_count]);
        }
        ensure!(
            record.len() >= cell_count
                && record.iter().skip(cell_count).all(|it| trim(it).is_empty()),
            "line {line} has {} cells under {cell_count} names; give every row one cell for each name",
            record.len()
        );
        let describe_cell = |column: usize| {
            let text = excerpt(&String::from_utf8_lossy(trim(&record[column])));
            format!("line {line}: `{text}` in the column {}", excerpt(&header[column]))
        };
        let check_not_header = || {
            ensure!(table::cells(&record) != *header, "line {line} repeats the header; remove it");
            Ok(())
        };
        let mut unknown_column = None;
        for (&column, decoder) in columns.iter().zip(&mut *decoders) {
            values.push(match decoder.decode(&record[column], spelling) {
                Ok(value) => value,
                Err(CellError::UnknownCategory) => {
                    unknown_column.get_or_insert(column);
                    f32::NAN
                }
                Err(CellError::NotNumber) => {
                    check_not_header()?;
                    bail!("{} is not a number; leave a missing value empty", describe_cell(column))
                }
            });
        }
        if let Some(column) = unknown_column {
            check_not_header()?;
            tally.count(UNKNOWN_CATEGORY, || describe_cell(column))?;
        }
        tally.used += 1;
    }
    Ok(values)
}

fn read_source(source: &Source, options: &Options, schema: &InputSchema) -> Result<Rows> {
    let matcher = ColumnMatcher::new(schema);
    let mut options = options.clone();
    let mut decoders = Decoder::for_inputs(schema);
    let mut notes = String::new();
    // A pass may show that it assumed the wrong decimal mark, or that a column holds indices.
    loop {
        let mut tally = Tally::default();
        let (rows, is_by_name, correction) = source.open(|contents| {
            let mut table =
                match contents.into_table(&|row, next| matcher.score_header(row, next))? {
                    Ok(table) => table,
                    Err(text) => bail!(
                        "no header was found; the file starts `{}`. Put the features' names in its \
                     first line",
                        excerpt(&text.first_line()?)
                    ),
                };
            let (columns, is_by_name) = matcher.match_columns(&table.header)?;
            let spelling = Spelling::new(&options, table.delimiter, false);
            let values = read_values(
                &mut table,
                source.is_sheet(),
                &columns,
                &mut decoders,
                &spelling,
                &mut tally,
            )?;
            let names = columns.iter().map(|&column| table.header[column].clone()).collect();
            Ok((Rows { names, values }, is_by_name, spelling.correction(&options)?))
        })?;
        let mut is_final = correction.is_none();
        options = correction.unwrap_or(options);
        for input in &schema.encodings.categorical_inputs {
            if decoders[input.index].holds_category_indices() {
                decoders[input.index] = Decoder::for_category_indices(input);
                let name = format_names([&rows.names[input.index]]);
                notes += &format!("\n  {name} holds no category, but indices of categories");
                is_final = false;
            }
        }
        if is_final {
            let order = if is_by_name { "by name" } else { "in order" };
            let summary = format!(", {} wide, matched to the inputs {order}{notes}", schema.count);
            tally.layouts.insert("features");
            tally.say(
                tally.used as usize,
                "feature row",
                std::slice::from_ref(source),
                &summary,
            )?;
            return Ok(rows);
        }
    }
}

/// Reads the table at `path` as rows of the inputs in `schema`, and logs what it read.
pub fn rows(path: &Path, options: &Options, schema: &InputSchema) -> Result<Rows> {
    let source = source::find_one(path)?;
    read_source(&source, options, schema).context(source.name)
}
