//! A model's forecasts on some data, beside the outcomes and the simple rules, in one form for
//! every kind of model.

use crate::calendar::Calendar;
use crate::model_file::evaluate;
use crate::predict::{self, Request};
use crate::records::History;
use crate::totals::{Source, Truth, Windows, network};
use anyhow::{Result, bail};
use offblock_airport::{
    Code, Feature, FlightId, Forecaster, Level, LocalTime, Minutes, Period, Task,
};

/// The leads at which a gate model is also scored.
pub const LEADS: [i32; 7] = [180, 120, 60, 30, 10, 0, -30];

/// One forecast with its outcome.
#[derive(Clone, Copy)]
pub struct Case {
    /// The flight; for an airport's total, only the time and the origin.
    pub id: FlightId,
    /// That time on the airport's clocks.
    pub local: LocalTime,
    pub forecast: f32,
    pub outcome: f32,
    /// What each simple rule forecast.
    pub rules: [f32; 2],
    /// A gate model's P10, P90 and late probability.
    pub odds: Option<[f32; 3]>,
    /// The chance of each arrival level. The forecast is then their median.
    pub chances: Option<[f32; Level::COUNT]>,
}

pub struct Evidence {
    /// What is forecast, such as "departure delay".
    pub subject: String,
    /// Its unit, with a space before it, or nothing.
    pub unit: &'static str,
    /// What one case is, in the plural.
    pub cases_are: &'static str,
    /// When the forecasts were made.
    pub horizon: String,
    pub rules: Vec<&'static str>,
    /// Whether cases have an hour of the day.
    pub hourly: bool,
    /// Every case of the data.
    pub all: Vec<Case>,
    /// The cases at each lead, or number of periods ahead, if there are several.
    pub by_lead: Vec<(String, Vec<Case>)>,
}

fn flights(
    forecaster: &Forecaster,
    history: &History,
    calendar: &Calendar,
    lead: Option<Minutes>,
) -> Result<Vec<Case>> {
    let (setup, mut cases) = (forecaster.setup(), Vec::new());
    let least = setup.features.iter().position(|&number| number == Feature::LeastDelay as u8);
    predict::flights(forecaster, history, &Request { lead, from: None }, |it| {
        let chances = it.values.try_into().ok().filter(|_| setup.task == Task::Levels);
        let output = usize::from(setup.task == Task::Gate);
        let task = if chances.is_some() { Task::ArrivalDelay } else { setup.task };
        let outcome = predict::outcomes(task, it.flight)[output];
        let in_unit = |minutes: f32| match chances {
            Some(_) => Level::of(Minutes(minutes as i32)).number() as f32,
            None => minutes,
        };
        let known = match lead {
            Some(_) => least.map(|at| it.features[at]),
            None => it.flight.departure_delay.get().map(|delay| delay.0 as f32),
        };
        if !outcome.is_nan() {
            cases.push(Case {
                id: it.flight.id,
                local: calendar.local(&it.flight.id),
                forecast: chances.map_or(it.values[output], |it| Level::median(it).number() as f32),
                outcome: in_unit(outcome),
                rules: [0.0, in_unit(known.unwrap_or(0.0))],
                chances,
                odds: (setup.task == Task::Gate).then(|| [0, 2, 3].map(|at| it.values[at])),
            });
        }
        Ok(())
    })?;
    Ok(cases)
}

fn lead_name(lead: i32) -> String {
    if lead < 0 { format!("{} min overdue", -lead) } else { format!("{lead} min ahead") }
}

impl Evidence {
    /// A flight model's evidence at `lead`; with `sweep`, a gate model's at the other leads too.
    pub fn of_flights(
        forecaster: &Forecaster,
        source: Source,
        calendar: &Calendar,
        lead: Option<Minutes>,
        sweep: bool,
    ) -> Result<Self> {
        let Source::Flights(history) = source else {
            bail!("this model needs flight records: give --flights in place of --series")
        };
        let is_gate = forecaster.setup().task == Task::Gate;
        let (subject, unit) = match forecaster.setup().task {
            Task::Gate => ("departure delay", " min"),
            Task::Levels => ("arrival level", " levels"),
            _ => ("arrival delay", " min"),
        };
        let at_lead = |&lead: &i32| {
            Ok((lead_name(lead), flights(forecaster, history, calendar, Some(Minutes(lead)))?))
        };
        Ok(Self {
            subject: subject.into(),
            unit,
            cases_are: "flights",
            horizon: lead.map_or("at push-back".into(), |lead| lead_name(lead.0)),
            rules: vec![
                "on schedule",
                if lead.is_some() { "as late as its aircraft" } else { "as late as it left" },
            ],
            hourly: true,
            all: flights(forecaster, history, calendar, lead)?,
            by_lead: LEADS
                .iter()
                .filter(|_| is_gate && sweep)
                .map(at_lead)
                .collect::<Result<_>>()?,
        })
    }

    /// A network model's evidence one period ahead, and at each further one.
    pub fn of_totals(forecaster: &Forecaster, source: Source) -> Result<Self> {
        let (setup, steps) = (forecaster.setup(), forecaster.setup().task.outputs().len());
        let (network, truth, windows) =
            (network(setup)?, Truth::for_model(setup, source)?, Windows::ready(setup, source)?);
        let (period, forecasts) = (network.period, evaluate(forecaster.model(), &windows.rows)?);
        let zones =
            if matches!(source, Source::Flights(_)) { setup.zones } else { Default::default() };
        let mut by_step = vec![Vec::new(); steps];
        for (at, &forecast) in forecasts.iter().enumerate() {
            let (step, airport, window) =
                (at % steps, at / steps % truth.airports.len(), at / steps / truth.airports.len());
            let (number, origin) = (windows.firsts[window] + step as i32, truth.airports[airport]);
            let (outcome, usual) =
                (truth.get(number, airport), network.usual(airport, number, setup.zones));
            let latest = Some(windows.latest[at / steps]).filter(|latest| !latest.is_nan());
            if !outcome.is_nan() && setup.feed.home.is_none_or(|home| home == origin) {
                let id = FlightId {
                    scheduled_departure: period.start(number),
                    origin,
                    ..FlightId::default()
                };
                let (local, rules) =
                    (period.local(number, origin, zones), [usual, latest.unwrap_or(usual)]);
                by_step[step].push(Case {
                    id,
                    local,
                    forecast: network.bound(forecast),
                    outcome,
                    rules,
                    odds: None,
                    chances: None,
                });
            }
        }
        let hourly = period == Period::Hour;
        let days = |(step, cases)| {
            (
                format!(
                    "{} ahead",
                    if step == 0 { "1 day".into() } else { format!("{} days", step + 1) }
                ),
                cases,
            )
        };
        Ok(Self {
            subject: network.measure.replace("on_time", "on-time").replace('_', " "),
            unit: if network.from_flights && !hourly { " points" } else { "" },
            cases_are: if hourly { "airport-hours" } else { "airport-days" },
            horizon: if hourly { "as the hour starts" } else { "1 day ahead" }.into(),
            rules: if hourly {
                vec!["the usual for that hour", "as the hour before"]
            } else {
                vec!["the usual for that weekday", "as the day before"]
            },
            hourly,
            all: by_step[0].clone(),
            by_lead: by_step.into_iter().enumerate().filter(|_| steps > 1).map(days).collect(),
        })
    }
}

impl Case {
    pub fn error(&self) -> f64 {
        f64::from(self.forecast - self.outcome).abs()
    }

    pub fn rule_error(&self, rule: usize) -> f64 {
        f64::from(self.rules[rule] - self.outcome).abs()
    }

    /// 100 if the outcome lay from P10 to P90, and otherwise 0.
    pub fn held(&self) -> f64 {
        100.0
            * f64::from(
                self.odds.is_some_and(|[low, high, _]| (low..=high).contains(&self.outcome)),
            )
    }

    pub fn airport(&self) -> Code {
        self.id.origin
    }
}
