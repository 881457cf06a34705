//! What the airport-network models share: their airports and norms, the split in time, windows
//! drawn from the replay, scores, and the way from a float graph to a model file.

use super::Recipe;
use super::acceptance::Baseline;
use super::layout::Layout;
use super::neural::Examples;
use crate::calendar::{self, Calendar};
use crate::compile::{Labels, Program};
use crate::graph::Graph;
use crate::replay;
use crate::score::{Pairs, rounded};
use crate::totals::{Source, Truth, Windows, unit};
use crate::training::{Curve, Trained, Training};
use anyhow::{Result, ensure};
use burn::tensor::Device;
use offblock_airport::{
    Capacity, Code, Codes, Feed, LocalTime, Network, Period, Setup, SpecialDay, Task,
};
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most airports in a model.
const MOST_AIRPORTS: usize = 1000;
/// The most values in the input rows of all periods together. Training holds several copies.
const MAX_INPUT_VALUES: usize = 250_000_000;
/// The minimum standard deviation of an airport, as a share of the mean over all airports. Without
/// it, an airport that was almost constant in training later gives huge inputs to the others.
const MIN_DEVIATION_SHARE: f32 = 0.1;
/// The fewest periods to learn from, beyond a model's window.
const FEWEST_PERIODS: usize = 30;
/// Values in the rows that the compiler takes each range from.
const CALIBRATION_VALUES: usize = 600_000;

/// Airports' totals, split for training and testing, with a model's input for each period.
pub struct Panel<'a> {
    pub source: Source<'a>,
    pub recipe: &'a Recipe,
    pub period: Period,
    pub truth: Truth,
    pub windows: Windows,
    /// For each airport, its mean, its standard deviation, and its median in each slot.
    pub norms: Vec<Vec<f32>>,
    /// The windows to fit, and those to stop early and tune on.
    pub split: [Vec<usize>; 2],
    pub calendar: Calendar,
    /// For each airport, the first period of the test.
    test_starts: Vec<i32>,
    test_from: i32,
    feed: Feed,
    pub layout: Layout,
}

/// One forecast of the test period.
pub struct Scored {
    pub number: i32,
    pub airport: usize,
    /// From 0.
    pub step: usize,
    pub forecast: f32,
    pub outcome: f32,
}

pub fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// The mean of the airports' standard deviations in `norms`.
fn compute_mean_deviation(norms: &[Vec<f32>]) -> f32 {
    norms.iter().map(|norm| norm[1]).sum::<f32>() / norms.len() as f32
}

/// The airports to forecast: a series' own, or the origins with the most flights.
fn airports(source: Source, feed: Feed, most: usize) -> Result<Vec<Code>> {
    let mut airports = match source {
        Source::Series(series, _) => series.airports.clone(),
        Source::Flights(history) => {
            let mut counts = vec![0usize; 1 << 16];
            history
                .flights
                .iter()
                .filter(|flight| feed.serves(&flight.id))
                .for_each(|flight| counts[usize::from(flight.id.origin.0)] += 1);
            let mut origins: Vec<Code> =
                (0..=u16::MAX).filter(|&code| counts[usize::from(code)] > 0).map(Code).collect();
            origins.sort_by_key(|origin| Reverse(counts[usize::from(origin.0)]));
            origins.into_iter().take(most).collect()
        }
    };
    airports.sort();
    ensure!(
        feed.home.is_none_or(|home| airports.contains(&home)),
        "the data has nothing for that airport: check --airport"
    );
    ensure!(
        (1..=MOST_AIRPORTS).contains(&airports.len()),
        "a model takes 1 to {MOST_AIRPORTS} airports, and the data has {}",
        airports.len()
    );
    Ok(airports)
}

impl<'a> Panel<'a> {
    /// From flights, the model is of the `most` busiest airports.
    pub fn new(
        source: Source<'a>,
        recipe: &'a Recipe,
        period: Period,
        most: usize,
        layout: Layout,
    ) -> Result<Self> {
        ensure!(recipe.lead.is_none(), "this model forecasts whole periods: leave out --lead");
        let known = recipe.data.airports()?;
        let feed = Feed { home: recipe.home(&known)? };
        let airports = airports(source, feed, most)?;
        let start = match source {
            Source::Series(series, _) => [series.start; 2],
            Source::Flights(history) => {
                [0, history.flights.len() - 1].map(|at| history.flights[at].id.scheduled_departure)
            }
        };
        let calendar = Calendar::of(airports.iter().copied(), start, &known)?;
        let truth = Truth::new(source, period, airports, calendar.zones())?;
        let day = |number, airport| source.day(period, number, airport, calendar.zones());
        let (periods, any) = (truth.periods(), truth.airports[0]);
        let test_from =
            recipe.first_test_day(day(periods.start, any), day(periods.end - 1, any))?;
        let test_start = |&airport: &Code| {
            periods.clone().find(|&number| day(number, airport) >= test_from).unwrap_or(i32::MAX)
        };
        let test_starts = truth.airports.iter().map(test_start).collect();
        let (windows, norms, split) = Default::default();
        let mut panel = Self {
            source,
            recipe,
            period,
            truth,
            windows,
            norms,
            split,
            calendar,
            test_starts,
            test_from,
            feed,
            layout,
        };

        let (found, needed) =
            (panel.training_periods().count(), usize::from(panel.layout.window) + FEWEST_PERIODS);
        ensure!(
            found >= needed,
            "the data is too short: it has {found} {0} before {1}, where the test period starts, and training needs {needed} {0}",
            unit(period),
            calendar::date(test_from)
        );
        panel.check_input_size()?;
        panel.norms = panel.compute_norms();
        panel.windows = panel.with_setup(|setup| Windows::new(setup, source, &panel.truth))?;
        panel.split = panel.split();
        ensure!(
            panel.split.iter().all(|part| !part.is_empty()),
            "the data has too many gaps to learn from"
        );
        Ok(panel)
    }

    pub fn airports(&self) -> usize {
        self.truth.airports.len()
    }

    pub fn task(&self) -> Task {
        if self.period == Period::Hour { Task::NextHour } else { Task::NextDays }
    }

    /// Periods forecast.
    pub fn steps(&self) -> usize {
        self.task().outputs().len()
    }

    /// Values in an input row.
    pub fn inputs(&self) -> usize {
        self.layout.columns * self.airports()
    }

    /// A total that training may see, or NaN.
    pub fn known(&self, number: i32, airport: usize) -> f32 {
        if number < self.test_starts[airport] { self.truth.get(number, airport) } else { f32::NAN }
    }

    /// The periods with a total that training may see.
    pub fn training_periods(&self) -> impl DoubleEndedIterator<Item = i32> {
        self.truth.periods().filter(|&number| {
            (0..self.airports()).any(|airport| !self.known(number, airport).is_nan())
        })
    }

    /// The local hour, or the weekday, of a period at an airport.
    pub fn slot(&self, number: i32, airport: usize) -> usize {
        self.period.slot(self.period.local(
            number,
            self.truth.airports[airport],
            self.calendar.zones(),
        ))
    }

    /// An airport's totals in the training period: in one slot, or in all.
    pub fn history(&self, airport: usize, slot: Option<usize>) -> Vec<f32> {
        let numbers = self
            .truth
            .periods()
            .filter(|&number| slot.is_none_or(|slot| self.slot(number, airport) == slot));
        numbers.map(|number| self.known(number, airport)).filter(|total| !total.is_nan()).collect()
    }

    fn check_input_size(&self) -> Result<()> {
        let has_total = |&number: &i32| {
            (0..self.airports()).any(|airport| !self.truth.get(number, airport).is_nan())
        };
        let period_count = self.truth.periods().filter(has_total).count();
        let max_period_count = MAX_INPUT_VALUES / self.inputs();
        ensure!(
            period_count <= max_period_count,
            "the data has {period_count} {0} of {1} airports, and the limit for that many is \
             {max_period_count} {0}: train on fewer airports or a shorter period",
            unit(self.period),
            self.airports()
        );
        Ok(())
    }

    fn compute_norms(&self) -> Vec<Vec<f32>> {
        let mut norms = Vec::from_iter((0..self.airports()).map(|airport| self.norm(airport)));
        let mean_deviation = compute_mean_deviation(&norms);
        let min_deviation =
            if mean_deviation > 0.0 { MIN_DEVIATION_SHARE * mean_deviation } else { 1.0 };
        norms.iter_mut().for_each(|norm| norm[1] = norm[1].max(min_deviation));
        norms
    }

    fn norm(&self, airport: usize) -> Vec<f32> {
        let all: Pairs =
            self.history(airport, None).into_iter().map(|total| (0.0, total)).collect();
        let mean = if all.0.is_empty() { 0.0 } else { all.mean(|_, total| total) as f32 };
        let spread = if all.0.is_empty() { 0.0 } else { all.spread() as f32 };
        let usual = (0..self.period.slots())
            .map(|slot| median(self.history(airport, Some(slot))).unwrap_or(mean));
        [mean, spread].into_iter().chain(usual).collect()
    }

    /// The validation period is the last sixth of the windows that have no gap in their history,
    /// or of all windows if few are whole. Windows whose targets reach into it are not fitted.
    fn split(&self) -> [Vec<usize>; 2] {
        let (periods, firsts) = (Vec::from_iter(self.training_periods()), &self.windows.firsts);
        let position = |window: usize| periods.binary_search(&firsts[window]).ok();
        let usable: Vec<usize> =
            (0..firsts.len()).filter(|&window| position(window).is_some()).collect();
        let (span, count) = (usize::from(self.layout.window), usable.len().div_ceil(6));
        let is_whole = |&window: &usize| {
            position(window)
                .and_then(|at| at.checked_sub(span))
                .is_some_and(|from| periods[from] + span as i32 == firsts[window])
        };
        let whole: Vec<usize> = usable.iter().copied().filter(is_whole).collect();
        let pool = if whole.len() >= count { &whole } else { &usable };
        let check = pool[pool.len() - count..].to_vec();
        let apart = |&window: &usize| {
            let (first, steps) = (firsts[window], self.steps() as i32);
            let near = check.partition_point(|&other| firsts[other] <= first - steps);
            check.get(near).is_none_or(|&other| firsts[other] >= first + steps)
        };
        [usable.iter().copied().filter(apart).collect(), check]
    }

    /// Each window's totals that training may see, laid out as the outputs are.
    pub fn targets(&self) -> Vec<f32> {
        let (steps, outputs) = (self.steps(), self.steps() * self.airports());
        let ahead = |&first: &i32| {
            (0..outputs).map(move |at| self.known(first + (at % steps) as i32, at / steps))
        };
        self.windows.firsts.iter().flat_map(ahead).collect()
    }

    /// A value of each output's airport's norms: 0 for the mean, 1 for the standard deviation.
    pub fn for_outputs(&self, norm: usize) -> Vec<f32> {
        self.norms.iter().flat_map(|norms| vec![norms[norm]; self.steps()]).collect()
    }

    /// The windows with standardised targets. Errors are weighed back into the totals' own unit,
    /// divided by a typical airport's spread.
    pub fn examples(&self, device: &Device) -> Examples {
        let (means, spreads) = (self.for_outputs(0), self.for_outputs(1));
        let norms = means.iter().zip(&spreads).cycle();
        let targets: Vec<f32> = self
            .targets()
            .into_iter()
            .zip(norms)
            .map(|(total, (mean, spread))| (total - mean) / spread)
            .collect();
        let typical = spreads.iter().sum::<f32>() / spreads.len() as f32;
        let scales: Vec<f32> = spreads.iter().map(|spread| spread / typical).collect();
        Examples::new(&self.windows.rows, &targets, &scales, self.split.clone(), device)
    }

    /// Flights on each route between the airports in the training period, by origin and then
    /// destination; `None` for a series without routes.
    pub fn routes(&self) -> Option<Vec<f32>> {
        let mut flights = vec![0.0; self.airports().pow(2)];
        let mut add = |origin, dest, count| {
            let [origin, dest] =
                [origin, dest].map(|airport| self.truth.airports.binary_search(&airport));
            if let (Ok(origin), Ok(dest)) = (origin, dest) {
                flights[origin * self.airports() + dest] += count;
            }
        };
        match self.source {
            Source::Series(_, routes) => {
                routes?.iter().for_each(|&(origin, dest, count)| add(origin, dest, count))
            }
            Source::Flights(history) => {
                let ids = history.flights.iter().map(|flight| flight.id);
                ids.filter(|id| !self.calendar.is_from(self.test_from, id))
                    .for_each(|id| add(id.origin, id.dest, 1.0));
            }
        }
        Some(flights)
    }

    /// The median of the totals on a kind of day over the usual ones, drawn towards 1 where such
    /// days are few.
    fn special_factor(&self, kind: SpecialDay) -> f32 {
        let is_special = |&number: &i32| {
            self.period == Period::Day
                && SpecialDay::of(LocalTime(self.period.start(number).0)) == Some(kind)
        };
        let days = Vec::from_iter(self.training_periods().filter(is_special));
        let ratio = |number, airport: usize| {
            self.known(number, airport) / self.norms[airport][2 + self.slot(number, airport)]
        };
        let ratios = days
            .iter()
            .flat_map(|&number| (0..self.airports()).map(move |airport| ratio(number, airport)));
        let factor = median(ratios.filter(|ratio| ratio.is_finite()).collect()).unwrap_or(1.0);
        1.0 + (factor - 1.0) * days.len() as f32 / (days.len() + 3) as f32
    }

    fn bounds(&self) -> [f32; 2] {
        let negative = (0..self.airports())
            .any(|airport| self.history(airport, None).iter().any(|&total| total < 0.0));
        let is_rate = matches!(self.source, Source::Flights(_)) && self.period == Period::Day;
        [if negative { f32::MIN } else { 0.0 }, if is_rate { 100.0 } else { f32::MAX }]
    }

    fn with_setup<T>(&self, work: impl FnOnce(&Setup) -> T) -> T {
        let measure = match (self.source, self.period) {
            (Source::Series(series, _), _) => &series.name,
            (_, Period::Hour) => "delayed_departures",
            (_, Period::Day) => "on_time_rate",
        };
        let norms = self.norms.concat();
        let network = Network {
            period: self.period,
            measure,
            from_flights: matches!(self.source, Source::Flights(_)),
            bounds: self.bounds(),
            special_days: [SpecialDay::Quiet, SpecialDay::Rush]
                .map(|kind| self.special_factor(kind)),
            window: self.layout.window,
            airports: bytemuck::cast_slice(&self.truth.airports),
            norms: bytemuck::cast_slice(&norms),
            layout: &self.layout.bytes,
        };
        // However short the training data, a display must hold all the history that it keeps.
        let totals = (self.airports()
            * (self.period.kept() as usize / 12 + if network.from_flights { 5 } else { 3 }))
            as u32;
        let ends = [self.training_periods().next(), self.training_periods().next_back()];
        work(&Setup {
            task: self.task(),
            feed: self.feed,
            capacity: Capacity { totals, ..replay::with_margin(self.windows.peak) },
            trained: ends.map(|number| self.period.start(number.unwrap_or_default())),
            lead: None,
            features: &[],
            typical: &[],
            codes: Codes::default(),
            // Days that are given as totals need no clock.
            zones: if network.from_flights || self.period == Period::Hour {
                self.calendar.zones()
            } else {
                Default::default()
            },
            network: Some(network),
        })
    }

    /// At most `max_count` of the training windows' rows, evenly spread.
    fn sample_training_rows(&self, max_count: usize) -> Vec<f32> {
        let windows = self.split.concat();
        let row = |&window: &usize| &self.windows.rows[window * self.inputs()..][..self.inputs()];
        windows.iter().step_by(windows.len().div_ceil(max_count)).flat_map(row).copied().collect()
    }

    /// Compiles a graph on the training windows. Parts that two graphs share are quantised alike.
    fn compile(&self, graph: &Graph) -> Result<Program> {
        let row_count = (CALIBRATION_VALUES / self.inputs()).max(16);
        Program::compile(graph, &self.sample_training_rows(row_count))
    }

    /// A graph's outputs for every window, as the runtime gives them.
    pub fn quantised(&self, graph: &Graph) -> Result<Vec<f32>> {
        self.compile(graph)?.file(&Labels::default())?.evaluate(&self.windows.rows)
    }

    /// The forecasts of the test period among `outputs`, which has a row for each window.
    pub fn test(&self, outputs: &[f32]) -> Vec<Scored> {
        let (steps, [least, most]) = (self.steps(), self.bounds());
        let windows = self.windows.firsts.iter().zip(outputs.chunks(steps * self.airports()));
        let ready = windows
            .filter(|(first, _)| self.windows.ready_from.is_some_and(|from| **first >= from));
        let each = ready.flat_map(|(&first, outputs)| {
            outputs.iter().enumerate().map(move |(at, output)| {
                let (airport, step) = (at / steps, at % steps);
                let number = first + step as i32;
                Scored {
                    number,
                    airport,
                    step,
                    forecast: output.clamp(least, most),
                    outcome: self.truth.get(number, airport),
                }
            })
        });
        let served =
            |airport: usize| self.feed.home.is_none_or(|home| home == self.truth.airports[airport]);
        each.filter(|it| {
            it.number >= self.test_starts[it.airport] && !it.outcome.is_nan() && served(it.airport)
        })
        .collect()
    }

    /// The float outputs of `graph` for every window, or NaN before any reaches the test period.
    fn evaluate_test_windows(&self, graph: &Graph) -> Vec<f32> {
        let test_start = self.test_starts.iter().copied().fold(i32::MAX, i32::min);
        let ends_before_test = |&first: &i32| first + self.steps() as i32 <= test_start;
        let skipped_count = self.windows.firsts.partition_point(ends_before_test);
        let mut outputs = vec![f32::NAN; skipped_count * graph.outputs()];
        outputs.extend(graph.evaluate(&self.windows.rows[skipped_count * self.inputs()..]));
        outputs
    }

    /// The absolute errors of `outputs` and of persistence: on the validation windows, and on the
    /// test period.
    fn compute_losses(&self, outputs: &[f32]) -> [Pairs; 2] {
        let persistence = self.persistence();
        let targets = self.targets();
        let width = self.steps() * self.airports();
        let [min, max] = self.bounds();
        let indices = self.split[1].iter().flat_map(|window| window * width..(window + 1) * width);
        let held_out = indices.map(|index| {
            let error = |forecast: f32| (forecast - targets[index]).abs();
            (error(outputs[index].clamp(min, max)), error(persistence[index]))
        });
        let [model_errors, rule_errors] = [outputs, &persistence].map(|outputs| {
            self.test(outputs).into_iter().map(|it| (it.forecast - it.outcome).abs())
        });
        [held_out.collect(), model_errors.zip(rule_errors).collect()]
    }

    /// The finished model with its scores on the test period, if it passes the acceptance checks.
    pub fn finish(
        &self,
        kind: &str,
        graph: Graph,
        settings: serde_json::Value,
        curves: Vec<Curve>,
        findings: serde_json::Value,
    ) -> Result<Trained> {
        let mut labels = Labels {
            kind: kind.into(),
            output_names: self.task().outputs().iter().map(|&name| name.into()).collect(),
            application: self.with_setup(|setup| postcard::to_vec(setup))?,
            ..Labels::default()
        };
        let program = self.compile(&graph)?;
        let quantised = program.file(&labels)?.evaluate(&self.windows.rows)?;
        let [held_out_losses, test_losses] = self.compute_losses(&quantised);
        let by_step = |outputs: &[f32]| grouped(&self.test(outputs), |it| it.step);
        let quantised = by_step(&quantised);
        let float = by_step(&self.evaluate_test_windows(&graph));
        let measure = |steps: &BTreeMap<usize, Pairs>, of: fn(&Pairs) -> f64| {
            Vec::from_iter(steps.values().map(|pairs| rounded(of(pairs))))
        };
        let scores = quantised.get(&0).map(|first| {
            json!({
                "forecasts": first.0.len(),
                "mae": measure(&quantised, Pairs::mae),
                "rmse": measure(&quantised, Pairs::rmse),
                "float_mae": measure(&float, Pairs::mae),
            })
        });
        let date = |number: Option<i32>| {
            number.map(|number| {
                calendar::date(self.source.day(
                    self.period,
                    number,
                    self.truth.airports[0],
                    self.calendar.zones(),
                ))
            })
        };
        let period = json!({
            "from": date(self.training_periods().next()),
            "to": date(self.training_periods().next_back()),
            unit(self.period): self.training_periods().count(),
            "validation_from": date(self.split[1].first().map(|&window| self.windows.firsts[window])),
        });
        labels.provenance = self.recipe.provenance(settings, period, self.test_from, scores);
        let file = program.file(&labels)?;
        let rows = self.sample_training_rows(Training::count_kept_rows(self.inputs()));
        let training = Training::new(&file, graph, &rows, curves, findings);
        let trained = Trained { file, training };
        let baseline = Baseline::for_totals(compute_mean_deviation(&self.norms));
        baseline.check_model(&trained, &held_out_losses, &test_losses)?;
        Ok(trained)
    }
}

/// Forecasts and their outcomes, in groups.
pub fn grouped<Key: Ord>(scored: &[Scored], key: impl Fn(&Scored) -> Key) -> BTreeMap<Key, Pairs> {
    let mut groups = BTreeMap::<Key, Pairs>::new();
    scored.iter().for_each(|it| groups.entry(key(it)).or_default().push(it.forecast, it.outcome));
    groups
}
