//! Input rows for a model, from a user's data, with what really happened where that is known.

use crate::predict::{self, Request};
use crate::records::History;
use crate::totals::{Source, Truth, Windows};
use crate::training::Training;
use anyhow::{Result, ensure};
use offblock_airport::{Forecaster, Setup};
use offblock_runtime::Model;

/// Rows to run a model on.
#[derive(Default)]
pub struct Cases {
    /// Input rows, one after the other.
    pub rows: Vec<f32>,
    /// A row of outcomes for each, with NaN for one that is unknown. It may end early.
    pub outcomes: Vec<f32>,
}

impl Cases {
    /// The features of about `most` of a history's flights, evenly spread.
    pub fn from_flights(forecaster: &Forecaster, history: &History, most: usize) -> Result<Self> {
        let setup = forecaster.setup();
        let served = history.flights.iter().filter(|flight| setup.feed.serves(&flight.id)).count();
        let (mut cases, mut wanted) = (Self::default(), (0..served.div_ceil(most)).cycle());
        predict::flights(
            forecaster,
            history,
            &Request { lead: setup.lead, from: None },
            |forecast| {
                if wanted.next() == Some(0) {
                    cases.rows.extend(forecast.features);
                    cases.outcomes.extend(predict::outcomes(setup.task, forecast.flight));
                }
                Ok(())
            },
        )?;
        ensure!(!cases.rows.is_empty(), "the data holds no flight that this model forecasts");
        Ok(cases)
    }

    /// A network model's input for each period of `source` that it has the history for.
    pub fn from_totals(setup: &Setup, source: Source) -> Result<Self> {
        let (windows, truth) = (Windows::ready(setup, source)?, Truth::for_model(setup, source)?);
        let outcomes =
            windows.firsts.iter().flat_map(|&first| truth.ahead(first, setup.task.outputs().len()));
        Ok(Self { outcomes: outcomes.collect(), rows: windows.rows })
    }

    /// The inputs of a model's self-test vectors, and the rows that training kept.
    pub fn kept(model: &Model, training: Option<&Training>) -> Self {
        let training = training.filter(|training| training.graph.inputs == model.inputs());
        let rows =
            model.self_test_vectors().map(|(input, _)| input).chain(training.map(Training::rows));
        Self { rows: rows.flatten().copied().collect(), outcomes: Vec::new() }
    }
}
