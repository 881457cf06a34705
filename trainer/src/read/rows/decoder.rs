//! Converts the cells of one column to the `f32` that a model's input takes.

use crate::input_schema::{CategoricalInput, InputSchema, PreciseInput};
use crate::read::cell::{is_missing, is_one_of, number, trim};
use crate::read::spelling::Spelling;
use crate::read::table;
use csv::ByteRecord;
use serde_json::Value;
use std::collections::HashMap;

/// A trimmed cell as a number; NaN if it is missing.
#[inline]
pub fn parse_number(text: &[u8], spelling: &Spelling) -> Option<f64> {
    match text {
        _ if is_missing(text) => Some(f64::NAN),
        _ if is_one_of(text, &["true"]) => Some(1.0),
        _ if is_one_of(text, &["false"]) => Some(0.0),
        _ => number(text, spelling),
    }
}

/// `text` as the table reader gives it from a cell.
pub fn normalize_cell(text: &str) -> String {
    let mut record = ByteRecord::from(vec![text]);
    table::narrow(&mut record);
    table::cells(&record).remove(0)
}

/// A number's hash key. Fractions are compared as `f32`, which is how a `float32` column prints.
fn make_number_key(number: f64) -> u64 {
    let rounded = if number.fract() == 0.0 { number } else { f64::from(number as f32) };
    (rounded + 0.0).to_bits()
}

/// Looks up the categories of one input.
pub struct CategoryDecoder {
    category_count: usize,
    by_text: HashMap<Vec<u8>, f32>,
    by_number: HashMap<u64, f32>,
    has_strings: bool,
    /// Whether every cell so far is missing or a valid index, and no category looks like a number.
    may_hold_indices: bool,
    has_unknown_cells: bool,
}

impl CategoryDecoder {
    fn new(input: &CategoricalInput) -> Self {
        let mut by_text = HashMap::new();
        let mut by_number = HashMap::new();
        let mut may_hold_indices = true;
        for (index, category) in input.values.iter().enumerate() {
            let text = category.as_str().map_or_else(|| category.to_string(), str::to_owned);
            if let Some(number) = category.as_f64().or(category.as_bool().map(f64::from)) {
                by_number.insert(make_number_key(number), index as f32);
            }
            may_hold_indices &= category.is_string() && text.parse::<f64>().is_err();
            // An exact spelling replaces another category's normalised one.
            by_text.entry(normalize_cell(&text).into_bytes()).or_insert(index as f32);
            by_text.insert(text.into_bytes(), index as f32);
        }
        Self {
            category_count: input.values.len(),
            by_text,
            by_number,
            has_strings: input.values.iter().any(Value::is_string) || input.values.is_empty(),
            may_hold_indices,
            has_unknown_cells: false,
        }
    }

    fn decode(&mut self, cell: &[u8], spelling: &Spelling) -> Result<f32, CellError> {
        let text = trim(cell);
        // This comes first because `NA` or `M` may be a category.
        if let Some(&index) = self.by_text.get(cell).or_else(|| self.by_text.get(text)) {
            self.may_hold_indices = false;
            return Ok(index);
        }
        if is_missing(text) {
            return Ok(f32::NAN);
        }
        // Text must not count as evidence for the file's decimal mark.
        let unrecorded = Spelling::default();
        let number = parse_number(text, if self.has_strings { &unrecorded } else { spelling });
        if let Some(&index) = number.and_then(|it| self.by_number.get(&make_number_key(it))) {
            return Ok(index);
        }
        if number.is_none() && !self.has_strings {
            return Err(CellError::NotNumber);
        }
        self.has_unknown_cells = true;
        self.may_hold_indices &= number.is_some_and(|number| {
            number.fract() == 0.0 && (-1.0..self.category_count as f64).contains(&number)
        });
        Err(CellError::UnknownCategory)
    }
}

/// Why a cell has no value.
pub enum CellError {
    NotNumber,
    UnknownCategory,
}

pub enum Decoder<'a> {
    Number,
    Precise(&'a PreciseInput),
    Category(Box<CategoryDecoder>),
}

impl<'a> Decoder<'a> {
    /// A decoder for each input of `schema`.
    pub fn for_inputs(schema: &'a InputSchema) -> Vec<Self> {
        let mut decoders = Vec::from_iter((0..schema.count).map(|_| Self::Number));
        for input in &schema.encodings.precise_inputs {
            decoders[input.index] = Self::Precise(input);
        }
        for input in &schema.encodings.categorical_inputs {
            decoders[input.index] = Self::Category(Box::new(CategoryDecoder::new(input)));
        }
        decoders
    }

    #[inline]
    pub fn decode(&mut self, cell: &[u8], spelling: &Spelling) -> Result<f32, CellError> {
        let parse = || parse_number(trim(cell), spelling).ok_or(CellError::NotNumber);
        match self {
            Self::Number => Ok(parse()? as f32),
            Self::Precise(input) => Ok(input.encode(parse()?)),
            Self::Category(decoder) => decoder.decode(cell, spelling),
        }
    }

    /// Whether the cells were all indices of text categories, as pandas' `cat.codes` gives them.
    pub fn holds_category_indices(&self) -> bool {
        matches!(self, Self::Category(it) if it.may_hold_indices && it.has_unknown_cells)
    }

    /// A decoder for a column of category indices, in which -1 is missing.
    pub fn for_category_indices(input: &CategoricalInput) -> Self {
        let values = (0..input.values.len()).map(Value::from).collect();
        let mut decoder = CategoryDecoder::new(&CategoricalInput { values, ..input.clone() });
        decoder.by_number.insert(make_number_key(-1.0), f32::NAN);
        Self::Category(Box::new(decoder))
    }
}
