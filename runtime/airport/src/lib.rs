//! Live airport state, features and flight-delay forecasts, without a heap.
//!
//! Push each [`Event`] to a [`Kiosk`], and ask it about a flight or an airport:
//!
//! ```
//! use offblock_airport::*;
//!
//! let model = Forecaster::load(include_model!("gate.obm"))?;
//! let mut memory = vec![0; Kiosk::words(&model)];
//! let mut kiosk = Kiosk::new(&model, &mut memory)?;
//!
//! let departure = Time::from_unix(1_386_714_600).unwrap(); // 2013-12-10T22:30Z
//! let flight = FlightId::new("B6", 1407, "JFK", "IAD", departure).unwrap();
//! let arrival = Some(departure + Minutes(80));
//! let news = News::Scheduled { flight, arrival, tail: Tail::UNKNOWN };
//! kiosk.push(&Event { at: departure - Minutes::HOUR, news });
//!
//! let forecast = kiosk.flight(&flight)?.gate().unwrap();
//! println!("{:+.0} to {:+.0} minutes", forecast.departure_p10, forecast.departure_p90);
//! # assert!(forecast.departure_p10 < 0.0 && 0.0 < forecast.departure_p90);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Threads can share a [`Forecaster`]; each has a kiosk and memory of its own:
//!
//! ```
//! # use offblock_airport::*;
//! let model = Forecaster::load(include_model!("gate.obm"))?;
//! let forecast = || {
//!     let mut memory = vec![0; Kiosk::words(&model)];
//!     let mut kiosk = Kiosk::new(&model, &mut memory).unwrap();
//!     let flight = FlightId::new("DL", 410, "JFK", "SEA", Time(23_111_910)).unwrap();
//!     assert_eq!(kiosk.flight(&flight), Err(NoForecast::UnknownFlight));
//!     let news = News::Estimated(flight, flight.scheduled_departure + Minutes(90));
//!     kiosk.push(&Event { at: flight.scheduled_departure - Minutes::HOUR, news });
//!     assert_eq!(kiosk.reason(&flight), Ok(Some(Reason::Estimate)));
//!     kiosk.flight(&flight).unwrap()
//! };
//! let (here, there) = std::thread::scope(|threads| {
//!     let other = threads.spawn(forecast);
//!     (forecast(), other.join().unwrap())
//! });
//! assert_eq!(here, there);
//! # Ok::<(), Error>(())
//! ```
//!
//! For plain feature rows there is [`Model`], and for the rules of a whole display, [`desk::Desk`].
#![no_std]

mod code;
pub mod desk;
mod event;
mod features;
mod forecast;
mod gate;
mod level;
pub mod link;
mod lookup;
mod network;
mod state;
mod time;
mod weather;

pub use code::{Code, Tail};
pub use desk::kiosk::{Forecast, Kiosk, NoForecast};
pub use desk::page::Caution;
pub use event::{Event, FlightId, News};
pub use features::{Feature, Features, Inbound, Reason};
pub use forecast::{Forecaster, Setup, Task};
pub use gate::GateForecast;
pub use level::Level;
pub use lookup::{Category, Codes, Zones};
pub use network::{Network, Readiness, Signal};
pub use offblock_runtime::{Error, Model, include_model};
pub use state::{
    Capacity, Entry, Feed, Heard, Leg, Period, Progress, Promise, RecentError, Record, Run, State,
    Station, Track, Trend,
};
pub use time::{LocalTime, Minutes, SpecialDay, Time};
pub use weather::{Phenomena, Weather};
