//! The two things that a cell may not show: whether the day or the month comes first, and which
//! mark is the decimal one. Other cells of the file often do show it; without them we ask.

use super::evidence::Evidence;
use super::{DateOrder, Decimal, Options};
use anyhow::{Result, bail};
use std::cell::{Cell, OnceCell};

/// A yes-or-no habit of one file.
#[derive(Default)]
pub struct Convention {
    told: Option<bool>,
    /// Whether the usual answer holds in a file that shows both.
    may_mix: bool,
    /// Whether a cell has shown "no", and whether one has shown "yes".
    seen: [Cell<bool>; 2],
    /// The first cell that could be read both ways, and the answer assumed from then on.
    doubt: OnceCell<(String, bool)>,
    /// Whether such a cell was not in a form that the file's format reads as assumed.
    needs_proof: Cell<bool>,
}

impl Convention {
    /// Notes a cell that can be read in one way only.
    #[inline]
    pub fn saw(&self, answer: bool) {
        self.seen[usize::from(answer)].set(true);
    }

    /// Notes which of the assumption and its opposite agree with something else in the row.
    pub fn judge(&self, assumption_fits: bool, opposite_fits: bool) {
        if let Some((_, assumed)) = self.doubt.get().filter(|_| assumption_fits != opposite_fits) {
            self.saw(*assumed == assumption_fits);
        }
    }

    fn shown(&self) -> Option<bool> {
        let [no, yes] = [self.seen[0].get(), self.seen[1].get()];
        (no != yes).then_some(yes)
    }

    /// The answer for a cell that can be read both ways. `usual` is the one that the file's format
    /// gives to a cell of that form, if it gives any.
    pub fn decide(&self, cell: &[u8], usual: Option<bool>) -> bool {
        self.told.unwrap_or_else(|| {
            let assume = || usual.or(self.shown()).unwrap_or(false);
            let doubt = self.doubt.get_or_init(|| (String::from_utf8_lossy(cell).into(), assume()));
            self.needs_proof.set(self.needs_proof.get() || usual != Some(doubt.1));
            doubt.1
        })
    }

    /// The right answer if the assumed one was wrong, or the cell that the file leaves in doubt.
    fn correction(&self) -> Result<Option<bool>, &str> {
        let Some((cell, assumed)) = self.doubt.get() else { return Ok(None) };
        match self.shown() {
            Some(shown) => Ok(Some(shown).filter(|shown| shown != assumed)),
            None if (self.seen[0].get() && !self.may_mix) || self.needs_proof.get() => Err(cell),
            None => Ok(None),
        }
    }
}

/// How one file writes dates and numbers.
#[derive(Default)]
pub struct Spelling {
    /// Whether `01/02/2024` is in February.
    pub day_first: Convention,
    /// Whether `1,234` is a little over one.
    pub decimal_comma: Convention,
    /// What the file's cells have proved about its times.
    pub evidence: Evidence,
    /// What separates the cells.
    pub delimiter: u8,
    /// Whether the layout's publisher writes `2/1/2024`, month first and without zeros.
    pub is_american: bool,
}

impl Spelling {
    /// For a file that nothing has been read of.
    pub fn new(options: &Options, delimiter: u8, is_american: bool) -> Self {
        let told = |told| Convention { told, ..Convention::default() };
        Self {
            day_first: told(options.date_order.map(|order| order == DateOrder::DayFirst)),
            decimal_comma: Convention {
                // A spreadsheet that writes decimal commas leaves the points in columns of text.
                may_mix: delimiter == b';',
                ..told(options.decimal.map(|mark| mark == Decimal::Comma))
            },
            evidence: Evidence::new(options.file_properties),
            delimiter,
            is_american,
        }
    }

    /// Takes the order of day and month from a column name such as `Date (MM/DD/YYYY)`.
    pub fn record_date_header(&self, name: &str) {
        let letters = name.to_ascii_lowercase().replace(|it: char| !it.is_alphabetic(), "");
        for (pattern, is_day_first) in [("ddmmyy", true), ("mmddyy", false)] {
            if letters.contains(pattern) {
                self.day_first.saw(is_day_first);
            }
        }
    }

    /// After the whole file is read: the options to read it again with, if an assumption was wrong.
    pub fn correction(&self, options: &Options) -> Result<Option<Options>> {
        let order = match self.day_first.correction() {
            Ok(it) => it.map(|yes| if yes { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
            Err(date) => bail!(
                "cannot tell the day from the month in `{date}`; \
                 give --date-order day-first or --date-order month-first"
            ),
        };
        let decimal = match self.decimal_comma.correction() {
            Ok(it) => it.map(|yes| if yes { Decimal::Comma } else { Decimal::Point }),
            Err(number) => bail!(
                "cannot tell whether `{number}` has decimals or thousands; \
                 name the decimal mark with --decimal point or --decimal comma"
            ),
        };
        let properties = self.evidence.get_correction();
        Ok((order.is_some() || decimal.is_some() || properties.is_some()).then(|| Options {
            file_properties: properties.unwrap_or(options.file_properties),
            date_order: order.or(options.date_order),
            decimal: decimal.or(options.decimal),
            ..options.clone()
        }))
    }
}
