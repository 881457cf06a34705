//! Finds the header of a table of feature rows, and the column of each model input.

use super::decoder::{normalize_cell, parse_number};
use crate::input_schema::{InputSchema, are_generated_names, format_names};
use crate::read::spelling::Spelling;
use anyhow::{Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Replaces each character other than a letter or a digit by `_`, as exporters do.
fn replace_punctuation(name: &str) -> String {
    name.replace(|it: char| !it.is_alphanumeric(), "_").trim_matches('_').to_owned()
}

fn fold_name(name: &str) -> String {
    replace_punctuation(name).to_lowercase()
}

/// The keys that names are compared by, strictest first. LightGBM writes a space as `_`.
const NAME_KEYS: [fn(&str) -> String; 5] = [
    str::to_owned,
    |name| name.replace(' ', "_"),
    |name| name.replace(' ', "_").to_lowercase(),
    replace_punctuation,
    fold_name,
];

/// Whether an exporter can have made one name from the other: `a>5` may be `a_5`, but not `a<5`.
fn is_renaming(name: &str, column: &str) -> bool {
    let list_symbols =
        |name: &str| name.replace(|it: char| it.is_alphanumeric() || "_. ".contains(it), "");
    let name_symbols = list_symbols(name);
    let column_symbols = list_symbols(column);
    name_symbols == column_symbols || name_symbols.is_empty() || column_symbols.is_empty()
}

/// The columns of `header` without those at either end that have no name: an index or a margin.
pub fn find_named_columns(header: &[String]) -> Range<usize> {
    let is_named = |name: &String| !name.is_empty() && !name.starts_with("Unnamed: ");
    let start = header.iter().position(is_named).unwrap_or(0);
    start..header.iter().rposition(is_named).map_or(0, |last| last + 1)
}

/// Matches a model's input names to the columns of a table.
pub struct ColumnMatcher {
    input_count: usize,
    /// As the reader would give them from a header.
    names: Vec<String>,
    folded_names: HashSet<String>,
}

impl ColumnMatcher {
    pub fn new(schema: &InputSchema) -> Self {
        let names = Vec::from_iter(schema.names.iter().map(|name| normalize_cell(name)));
        let folded_names = names.iter().map(|name| fold_name(name)).collect();
        Self { input_count: schema.count, names, folded_names }
    }

    /// How much `row` looks like the header, given the `next_row`; 0 if it cannot be one.
    pub fn score_header(&self, row: &[String], next_row: &[String]) -> usize {
        let spelling = Spelling::default();
        let is_number = |cell: &&String| parse_number(cell.as_bytes(), &spelling).is_some();
        let count_words_and_numbers = |row: &[String]| {
            let cells = row.iter().filter(|cell| !cell.is_empty());
            let words =
                cells.clone().filter(|it| it.contains(char::is_alphabetic) && !is_number(it));
            (words.count(), cells.filter(is_number).count())
        };
        let (word_count, number_count) = count_words_and_numbers(row);
        let (next_word_count, next_number_count) = count_words_and_numbers(next_row);
        let cells = &row[find_named_columns(row)];
        let folded_cells = cells.iter().filter(|cell| !cell.is_empty()).map(|cell| fold_name(cell));
        let match_count = folded_cells.filter(|cell| self.folded_names.contains(cell)).count();
        let is_numbered = cells.len() == self.input_count && are_generated_names(cells);
        let names_inputs = match_count >= self.input_count;
        if names_inputs && word_count > 0 {
            4 * cells.len()
        } else if is_numbered || (names_inputs && self.has_distinct_names(cells)) {
            cells.len()
        } else if word_count > number_count
            && (match_count > 0 || next_number_count >= next_word_count)
        {
            word_count
        } else {
            0
        }
    }

    /// Whether `cells` hold every name exactly, which data rarely does even if the names are numbers.
    fn has_distinct_names(&self, cells: &[String]) -> bool {
        let cells = HashSet::<&String>::from_iter(cells);
        self.names.iter().all(|name| cells.contains(name))
    }

    /// Each input's column by the strictest key that finds one. No column serves two inputs.
    fn match_names(&self, header: &[String]) -> Result<Vec<Option<usize>>> {
        let mut columns = vec![None; self.names.len()];
        let mut is_taken = vec![false; header.len()];
        for make_key in NAME_KEYS {
            let mut candidates = HashMap::<String, Vec<usize>>::new();
            for column in (0..header.len()).filter(|&it| !is_taken[it] && !header[it].is_empty()) {
                candidates.entry(make_key(&header[column])).or_default().push(column);
            }
            for (name, slot) in self.names.iter().zip(&mut columns).filter(|it| it.1.is_none()) {
                match candidates.get(&make_key(name)).map_or(&[][..], Vec::as_slice) {
                    [] => {}
                    &[column] if !is_renaming(name, &header[column]) => {}
                    &[column] => {
                        ensure!(
                            !std::mem::replace(&mut is_taken[column], true),
                            "the column {} matches several inputs, among them {}: name each \
                             column exactly as `offblock inspect` lists the input",
                            format_names([&header[column]]),
                            format_names([name])
                        );
                        *slot = Some(column);
                    }
                    several => bail!(
                        "the input {} matches the columns {}: rename or remove all but one",
                        format_names([name]),
                        format_names(several.iter().map(|&column| &header[column]))
                    ),
                }
            }
        }
        Ok(columns)
    }

    /// The index in `header` of each input's column, and whether they were matched by name.
    pub fn match_columns(&self, header: &[String]) -> Result<(Vec<usize>, bool)> {
        let columns = self.match_names(header)?;
        let named_columns = find_named_columns(header);
        let column_names = &header[named_columns.clone()];
        let has_names = !self.names.is_empty() && !are_generated_names(&self.names);
        if columns.iter().any(Option::is_some) || (has_names && !are_generated_names(column_names))
        {
            let missing = self.names.iter().zip(&columns).filter(|(_, column)| column.is_none());
            let missing = Vec::from_iter(missing.map(|(name, _)| name));
            ensure!(
                missing.is_empty(),
                "the rows lack the column {}; the header has {}. Name the columns as the model's inputs",
                format_names(missing),
                format_names(column_names)
            );
            return Ok((columns.into_iter().flatten().collect(), true));
        }
        ensure!(
            column_names.len() == self.input_count,
            "the rows have {} columns, and the model needs {}. No name matches an input, so give \
             one column for each input, in order, and no other",
            column_names.len(),
            self.input_count
        );
        Ok((named_columns.collect(), false))
    }
}
