//! Plays history to a display, and asks it for each departure's forecast on the way.

use super::{Feeder, Outlet};
use crate::airports::Airports;
use crate::cutoff::Cutoff;
use crate::iso::Iso;
use crate::predict::issue_time;
use crate::records::{Flight, Status};
use crate::replay::{Moment, Script, Timeline};
use crate::terminal::log_line;
use crate::totals::{Source, Truth};
use crate::{domain, read};
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::civil::DateTime;
use offblock_airport::desk::Desk;
use offblock_airport::{Code, Event, Feed, GateForecast, Minutes, Network, Setup, Task, Time};
use std::io::Write;
use std::time::{Duration, Instant};

/// What to play.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    /// The display is sent a snapshot of all that came before this.
    pub from: Time,
    /// The last minute.
    pub until: Time,
    /// How many times faster than life, or `None` for as fast as the link allows.
    pub speed: Option<f64>,
}

impl Period {
    /// The period between two dates or times as typed, which are local to `airport` unless they
    /// say otherwise. An end that is left out is that of the data. The period never extends past
    /// the data's [`Cutoff`] to where scheduled flights would look overdue.
    pub fn new(
        ends: [Option<&str>; 2],
        speed: Option<f64>,
        source: Source,
        (airport, known): (Code, &Airports),
    ) -> Result<Self> {
        ensure!(speed.is_none_or(|speed| speed >= 0.01), "--speed must be 0.01 or more");
        let zone = known.zone(airport).unwrap_or(jiff::tz::TimeZone::UTC);
        let instant = |text: &str| -> Result<Time> {
            let at = match (text.parse::<Timestamp>(), text.parse::<DateTime>()) {
                (Ok(at), _) => at,
                (_, Ok(local)) => zone.to_timestamp(local)?,
                _ => zone.to_timestamp(read::date(text)?.into())?,
            };
            super::json_lines::minute(at)
        };
        let [first, last] = span(source, airport)?;
        let from = ends[0].map(instant).transpose().context("--from")?;
        let until = ends[1].map(instant).transpose().context("--until")?;
        let (from, until) = (from.unwrap_or(first - Minutes::hours(3)), until.unwrap_or(last));
        ensure!(
            from <= until && from <= last + Minutes::DAY && until >= first - Minutes::DAY,
            "--from and --until leave nothing to play: the data runs from {} to {}",
            Iso::new(first),
            Iso::new(last)
        );
        let from = from.max(first - Minutes::DAY);
        let until = until.min(last + Minutes::DAY);
        let Some(limit) = find_replay_limit(source, airport).filter(|&limit| limit < until) else {
            return Ok(Self { from, until, speed });
        };
        ensure!(
            from <= limit,
            "the data has outcomes until {}, and only a schedule after that: give an earlier \
             --from, or forecast the schedule with `offblock predict`",
            Iso::new(limit)
        );
        log_line!("the replay ends at {}: later flights have no outcomes", Iso::new(limit));
        Ok(Self { from, until: limit, speed })
    }
}

/// The last time that a display at `airport` can be shown, if a schedule follows the outcomes.
fn find_replay_limit(source: Source, airport: Code) -> Option<Time> {
    let Source::Flights(history) = source else { return None };
    let cutoff = Cutoff::find(history)?;
    cutoff.get_replay_limit(airport).into_iter().chain(cutoff.get_overall_replay_limit()).min()
}

/// Requires that one of the models of `desk` reads `source`, and that it suits each that does.
pub fn check_models(desk: &Desk, source: Source) -> Result<()> {
    let mut setups: Vec<Setup> = desk.models().map(|(_, model)| *model.setup()).collect();
    let reads_source = |setup: &Setup| match source {
        Source::Flights(_) => setup.network.is_none_or(|network| network.from_flights),
        Source::Series(series, _) => {
            setup.network.is_some_and(|it| it.period.length() == series.step)
        }
    };
    // If none reads it, the first one's check says why.
    if setups.iter().any(reads_source) {
        setups.retain(reads_source);
    }
    setups.iter().try_for_each(|setup| domain::check_source(setup, source))
}

/// The first and the last of an airport's departures, or of a series' totals.
fn span(source: Source, airport: Code) -> Result<[Time; 2]> {
    match source {
        Source::Flights(history) => {
            let mut departures = history.flights.iter().filter(|it| it.id.origin == airport);
            let first = departures.next().with_context(|| format!("no flight leaves {airport}"))?;
            Ok([first, departures.next_back().unwrap_or(first)].map(|it| it.id.scheduled_departure))
        }
        Source::Series(series, _) => {
            let periods = (series.values.len() / series.airports.len()) as i32;
            Ok([1, periods]
                .map(|ended| series.start + Minutes(series.step.0.saturating_mul(ended))))
        }
    }
}

/// Asks about one airport's departures, as far ahead as the gate model was scored.
struct Departures(Code, Option<Minutes>);

impl Script for Departures {
    fn questions(&self, flight: &Flight) -> [Option<Time>; 2] {
        let asked = self.1.filter(|_| flight.id.origin == self.0);
        [asked.and_then(|lead| issue_time(flight, Some(lead))), None]
    }
}

/// Plays `period`, and gives `report` each forecast that the display made. Any forecast whose
/// bits differ from the host's is an error.
pub fn play(
    feeder: &mut Feeder,
    source: Source,
    period: Period,
    mut report: impl FnMut(&Flight, GateForecast) -> Result<()>,
) -> Result<()> {
    let gate = feeder.desk().models().find(|(_, model)| model.setup().task == Task::Gate);
    let lead = gate.and_then(|(_, model)| model.setup().lead);
    let script = Departures(feeder.desk().view().airport, lead);
    follow(feeder, source, period, &script, |feeder, flight| {
        feeder.forecast(&flight.id)?.map_or(Ok(()), |it| report(flight, it))
    })
}

/// Plays `period` to displays that only listen.
pub fn play_unasked(
    feeder: &mut Feeder<impl Outlet>,
    source: Source,
    period: Period,
) -> Result<()> {
    follow(feeder, source, period, &(), |_, _| Ok(()))
}

/// Plays `period`, and has `ask` put the script's questions.
fn follow<'a, To: Outlet>(
    feeder: &mut Feeder<'a, To>,
    source: Source,
    period: Period,
    script: &impl Script,
    mut ask: impl FnMut(&mut Feeder<'a, To>, &Flight) -> Result<()>,
) -> Result<()> {
    let setups: Vec<_> = feeder.desk().models().map(|(_, model)| *model.setup()).collect();
    let feed = setups.iter().map(|setup| setup.feed);
    let feed = feed.reduce(|a, b| if a == b { a } else { Feed::default() }).unwrap_or_default();
    let truth;
    let moments: Box<dyn Iterator<Item = Moment<&Flight>>> = match source {
        Source::Flights(history) => Box::new(Timeline::new(history, feed, script)),
        Source::Series(series, _) => {
            let suits = |it: &Network| it.period.length() == series.step;
            let reader = setups.iter().find_map(|it| Some((it, it.network.filter(suits)?.period)));
            let (setup, step) = reader.context("none of the models reads totals with this step")?;
            truth = Truth::for_model(setup, source)?;
            let events = truth.periods().zip(std::iter::repeat(&truth));
            Box::new(events.flat_map(move |(at, truth)| truth.events(step, at)).map(Moment::Event))
        }
    };
    let mut pace = None;
    for moment in moments {
        let (Moment::Event(Event { at, .. }) | Moment::Question(at, _)) = moment;
        if at > period.until {
            break;
        }
        advance(feeder, at, period, &mut pace)?;
        match moment {
            Moment::Event(event) => feeder.tell(event),
            Moment::Question(_, flight) if at >= period.from => ask(feeder, flight)?,
            Moment::Question(..) => {}
        }
    }
    advance(feeder, period.until, period, &mut pace)?;
    feeder.flush()
}

/// Moves the clock to `to`: at once before the period, and a minute at a time within it.
/// `pace` is when the period began.
fn advance(
    feeder: &mut Feeder<impl Outlet>,
    to: Time,
    period: Period,
    pace: &mut Option<Instant>,
) -> Result<()> {
    feeder.pass_time(to.min(period.from));
    while let Some(now) = feeder.desk().clock().filter(|&now| now < to) {
        // Unhurried, every minute is sent; otherwise what a quarter of an hour has brought.
        if period.speed.is_some() || pace.is_none() || now.0 % 15 == 0 {
            feeder.flush()?;
        }
        let start = *pace.get_or_insert_with(Instant::now);
        let played = f64::from((now - period.from).0 + 1) * 60.0;
        let due =
            period.speed.map_or(Duration::ZERO, |speed| Duration::from_secs_f64(played / speed));
        while let Some(wait) = due.checked_sub(start.elapsed()) {
            std::thread::sleep(wait.min(Feeder::HEARTBEAT));
            feeder.flush()?;
        }
        feeder.pass_time(now + Minutes(1));
    }
    Ok(())
}

/// Plays `period`, and writes a table of the display's forecasts beside what happened.
pub fn print(
    feeder: &mut Feeder,
    source: Source,
    period: Period,
    mut out: impl Write,
) -> Result<()> {
    const HEADING: &str =
        "flight   to   scheduled (UTC)     forecast  likely range  chance late  what happened";
    let mut count = 0;
    play(feeder, source, period, |flight, forecast| {
        if count == 0 {
            writeln!(out, "{HEADING}")?;
        }
        count += 1;
        write_row(&mut out, flight, forecast)
    })?;
    if count > 0 {
        log_line!("The display made {count} gate forecasts, each with the host's exact bits.");
    }
    Ok(())
}

fn write_row(mut out: impl Write, flight: &Flight, forecast: GateForecast) -> Result<()> {
    let id = flight.id;
    let [low, middle, high, ..] = forecast.values().map(|minutes| minutes.round() as i32);
    let happened = match (flight.status, flight.departure_delay.get()) {
        (Status::Cancelled, _) => "cancelled".into(),
        (_, Some(delay)) => format!("{:+} min", delay.0),
        (_, None) => "not known".into(),
    };
    Ok(writeln!(
        out,
        "{:<8} {:<4} {}  {middle:>+5} min  {low:>+4} to {high:>+4}  {:>10.0}%  {happened:>13}",
        format!("{} {}", id.carrier, id.number),
        id.dest.to_string(),
        Iso::new(id.scheduled_departure),
        forecast.late_probability * 100.0,
    )?)
}
