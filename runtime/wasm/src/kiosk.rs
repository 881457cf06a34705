//! The second level: a [`Kiosk`], which takes events and gives forecasts. Times are minutes since
//! 1970, and codes are as [`code`] takes them.

use crate::exchange::{code, load, memory, read, say};
use crate::json::Json;
use offblock_airport::{
    Event, FlightId, Forecast, Forecaster, Kiosk, Minutes, News, NoForecast, Phenomena, Progress,
    Tail, Task, Time, Weather,
};

/// Stands for a time that is not known.
const NO_TIME: Time = Time(i32::MIN);

struct Session {
    kiosk: Kiosk<'static>,
    /// The flight that the next call is about.
    flight: FlightId,
    /// The latest forecast: its time, whether it is warm, whether the outbox has a caution, and
    /// the bits of its values.
    answer: &'static mut [u32],
}

impl Session {
    fn answer(&mut self, forecast: Result<Forecast, NoForecast>) -> bool {
        let Ok(forecast) = forecast.inspect_err(refuse) else { return false };
        let head =
            [forecast.time.0 as u32, forecast.is_warm.into(), forecast.caution.is_some().into()];
        let words = head.into_iter().chain(forecast.values().iter().map(|value| value.to_bits()));
        self.answer.iter_mut().zip(words).for_each(|(kept, word)| *kept = word);
        forecast.caution.into_iter().for_each(say);
        true
    }
}

/// Says why there is no forecast. A mistake of the caller's has no `why`, and is thrown.
fn refuse(refusal: &NoForecast) {
    let why = match refusal {
        NoForecast::UnknownFlight => Some("unknown_flight"),
        NoForecast::Official(Progress::Scheduled | Progress::Departed) => Some("departed"),
        NoForecast::Official(Progress::Arrived) => Some("arrived"),
        NoForecast::Official(Progress::Cancelled) => Some("cancelled"),
        NoForecast::Official(Progress::Diverted) => Some("diverted"),
        NoForecast::NotDeparted => Some("not_departed"),
        NoForecast::WarmingUp(_) => Some("warming_up"),
        NoForecast::NoTotals => Some("no_totals"),
        NoForecast::OtherAirport(_) => Some("other_airport"),
        NoForecast::OtherTask(_) | NoForecast::Model(_) => None,
    };
    say(object! { kind: "none", why: why, message: refusal.to_string().as_str() });
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_load() -> Option<&'static mut Session> {
    load(|file| {
        let forecaster = Forecaster::load(file)?;
        let kiosk = Kiosk::new(&forecaster, memory(Kiosk::words(&forecaster))?)?;
        let (setup, answer) = (forecaster.setup(), memory::<u32>(3 + Forecast::MOST_VALUES)?);
        let about = object! {
            task: match setup.task {
                Task::Gate => "gate",
                Task::ArrivalDelay => "arrival_delay",
                Task::Levels => "levels",
                Task::NextHour => "next_hour",
                Task::NextDays => "next_days",
            },
            outputs: Json::list(setup.task.outputs().iter().copied()),
            airports: match setup.network {
                Some(network) => Json::list(network.airports()),
                None => Json::list(setup.zones.airports().filter(|&airport| {
                    setup.feed.home.is_none_or(|home| home == airport)
                })),
            },
            answer_at: answer.as_ptr().expose_provenance(),
        };
        Ok((Session { kiosk, flight: FlightId::default(), answer }, about))
    })
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_name(
    session: &mut Session,
    scheduled_departure: Time,
    carrier: u32,
    number: u16,
    origin: u32,
    dest: u32,
) {
    let [carrier, origin, dest] = [carrier, origin, dest].map(code);
    session.flight = FlightId { scheduled_departure, origin, carrier, number, dest };
}

/// Exports that each push one kind of event. `|flight|` is the one that was named last.
macro_rules! events {
    ($($name:ident($($argument:ident: $type:ty),*) = |$flight:pat_param| $news:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(session: &mut Session, at: Time, $($argument: $type),*) {
            let $flight = session.flight;
            session.kiosk.push(&Event { at, news: $news });
        }
    )*};
}

// A registration is in the inbox. So are a report's readings, as `f32`s in the order of `Weather`.
events! {
    kiosk_tick() = |_| News::Tick;
    kiosk_schedule(arrival: Time) = |flight| News::Scheduled {
        flight,
        arrival: Some(arrival).filter(|&arrival| arrival != NO_TIME),
        tail: read(|text| Tail::new(text)),
    };
    kiosk_off_block() = |flight| News::OffBlock(flight);
    kiosk_on_block() = |flight| News::OnBlock(flight);
    kiosk_cancellation() = |flight| News::Cancelled(flight);
    kiosk_diversion() = |flight| News::Diverted(flight);
    kiosk_aircraft_change() = |flight| News::AircraftChanged(flight, read(|text| Tail::new(text)));
    kiosk_estimate(off_block: Time) = |flight| News::Estimated(flight, off_block);
    kiosk_weather(airport: u32, phenomena: Phenomena) = |_| {
        let mut weather = Weather { phenomena, ..Weather::MISSING };
        read(|readings| bytemuck::bytes_of_mut(&mut weather)[..readings.len()].copy_from_slice(readings));
        News::Weather(code(airport), weather)
    };
    kiosk_total(airport: u32, start: Time, length: Minutes, value: f32) = |_| {
        News::Total { airport: code(airport), start, length, value }
    };
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_clear(session: &mut Session) {
    session.kiosk.clear();
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_flight(session: &mut Session) -> bool {
    let forecast = session.kiosk.flight(&session.flight);
    session.answer(forecast)
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_airport(session: &mut Session, airport: u32) -> bool {
    let forecast = session.kiosk.airport(code(airport));
    session.answer(forecast)
}

#[unsafe(no_mangle)]
extern "C" fn kiosk_reason(session: &mut Session) {
    say(session.kiosk.reason(&session.flight).ok().flatten());
}
