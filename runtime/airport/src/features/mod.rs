//! A flight's features, from the state as it is now. Trainer and device run this same code, and
//! it sees nothing but the state, so no forecast can draw on the future.

mod inbound;
mod list;
mod traffic;

use crate::state::Topic;
use crate::{Category, Codes, FlightId, Leg, Minutes, State, Station, Zones};
pub use inbound::Inbound;
use list::Feature as F;
pub use list::{Feature, Reason};

/// The value of every [`Feature`] for one flight.
#[derive(Clone, Debug)]
pub struct Features([f32; Feature::ALL.len()]);

/// What a feature can be set from.
trait Value {
    fn number(self) -> f32;
}

impl Value for f32 {
    #[inline]
    fn number(self) -> f32 {
        self
    }
}

impl Value for i32 {
    #[inline]
    fn number(self) -> f32 {
        self as f32
    }
}

impl Value for Minutes {
    #[inline]
    fn number(self) -> f32 {
        self.0 as f32
    }
}

impl<T: Value> Value for Option<T> {
    #[inline]
    fn number(self) -> f32 {
        self.map_or(f32::NAN, T::number)
    }
}

impl Features {
    /// The features of `flight`. Whatever the state or the tables do not know is missing.
    pub fn of(flight: &FlightId, state: &State, codes: Codes, zones: Zones) -> Self {
        let known = state.leg(flight);
        let leg = known.copied().unwrap_or_else(|| Leg::new(*flight));
        let mut features = Self([f32::NAN; _]);
        features.schedule(&leg, state, codes, zones);
        features.inbound(&leg, state);
        features.traffic(flight, known, state);
        features.trends(&leg, state);
        features.weather(state.station(flight.origin), state.station(flight.dest));
        features.set(F::LeastDelay, features.least_delay().0);
        features
    }

    /// One feature's value.
    #[inline]
    pub fn get(&self, feature: Feature) -> f32 {
        self.0[feature as usize]
    }

    /// Fills a model's input row with the features that have these numbers.
    #[inline]
    pub fn select(&self, numbers: &[u8], row: &mut [f32]) {
        for (&number, value) in numbers.iter().zip(row) {
            *value = self.0.get(usize::from(number)).copied().number();
        }
    }

    /// What a feature speaks of for this flight.
    pub(crate) fn reason(&self, feature: Feature) -> Reason {
        if feature == F::LeastDelay { self.least_delay().1 } else { feature.reason() }
    }

    #[inline]
    fn set(&mut self, feature: Feature, value: impl Value) {
        self.0[feature as usize] = value.number();
    }

    fn least_delay(&self) -> (f32, Reason) {
        let implied = [
            (self.get(F::KnockOn), Reason::Inbound),
            (self.get(F::Estimate), Reason::Estimate),
            (-self.get(F::Lead), Reason::Overdue),
        ];
        let larger = |most: (f32, _), next: (f32, _)| if next.0 > most.0 { next } else { most };
        implied.into_iter().fold((0.0, Reason::Inbound), larger)
    }

    fn schedule(&mut self, leg: &Leg, state: &State, codes: Codes, zones: Zones) {
        let FlightId { scheduled_departure, origin, carrier, dest, .. } = leg.id;
        self.set(F::Lead, scheduled_departure - state.now());
        self.set(F::Waited, (state.now() - scheduled_departure).max(Minutes(0)));
        self.set(F::DepartureDelay, leg.departure_delay());
        self.set(F::Estimate, leg.estimate().map(|estimate| estimate - scheduled_departure));
        self.set(F::ScheduledBlock, leg.scheduled_block());
        self.set(F::CarrierCode, codes.get(Category::Carrier, carrier.0));
        self.set(F::OriginCode, codes.get(Category::Origin, origin.0));
        self.set(F::DestCode, codes.get(Category::Dest, dest.0));
        if let Some(local) = zones.local(origin, scheduled_departure) {
            self.set(F::MinuteOfDay, local.minute_of_day());
            self.set(F::Weekday, local.weekday());
            self.set(F::MonthCode, codes.get(Category::Month, local.month_and_day().0 as u16));
            self.set(F::WeekdayCode, codes.get(Category::Weekday, local.weekday() as u16));
            self.set(F::HourCode, codes.get(Category::Hour, local.hour() as u16));
        }
    }

    fn trends(&mut self, leg: &Leg, state: &State) {
        let (out, block) = (&leg.id, leg.scheduled_block().number());
        let back = &FlightId { origin: out.dest, dest: out.origin, ..*out };
        let wanted = [
            (F::NetworkDelay, Topic::NetworkDelay.key(out), 0.0),
            (F::OriginDelay, Topic::OriginDelay.key(out), 0.0),
            (F::CarrierDelay, Topic::CarrierDelay.key(out), 0.0),
            (F::DestDelay, Topic::DestDelay.key(out), 0.0),
            (F::DestOriginDelay, Topic::OriginDelay.key(back), 0.0),
            (F::UsualCarrierDelay, Topic::UsualCarrierDelay.key(out), 0.0),
            (F::UsualRouteDelay, Topic::UsualRouteDelay.key(out), 0.0),
            (F::UsualFlightDelay, Topic::UsualFlightDelay.key(out), 0.0),
            (F::CarrierDestDelay, Topic::CarrierDestDelay.key(out), 0.0),
            (F::CarrierInboundDelay, Topic::CarrierDestDelay.key(back), 0.0),
            (F::CarrierTypicalDelay, Topic::CarrierTypicalDelay.key(out), 0.0),
            (F::OriginGain, Topic::OriginGain.key(out), 0.0),
            (F::DestGain, Topic::DestGain.key(out), 0.0),
            (F::ArrivalsGain, Topic::DestGain.key(back), 0.0),
            (F::RouteGain, Topic::RouteBlock.key(out), block),
            (F::ReturnBlock, Topic::RouteBlock.key(back), block),
            (F::UsualRouteGain, Topic::UsualRouteBlock.key(out), block),
            (F::UsualFlightGain, Topic::UsualFlightGain.key(out), 0.0),
            (F::UsualHourGain, Topic::UsualHourGain.key(out), 0.0),
        ];
        let trends = state.trends(wanted.map(|(_, key, _)| key), wanted.map(|(.., prior)| prior));
        for ((feature, ..), trend) in wanted.into_iter().zip(trends) {
            self.set(feature, trend);
        }
    }

    fn weather(&mut self, origin: Option<&Station>, dest: Option<&Station>) {
        let wind = |Station { weather, .. }: &Station| {
            if weather.gust_kt.is_nan() { weather.wind_kt } else { weather.gust_kt }
        };
        if let Some(station @ Station { weather, .. }) = origin {
            self.set(F::Temperature, weather.temperature_c);
            self.set(F::DewPointSpread, weather.temperature_c - weather.dew_point_c);
            self.set(F::WindFrom, weather.wind_from_deg);
            self.set(F::Wind, wind(station));
            self.set(F::Visibility, weather.visibility_m);
            self.set(F::Ceiling, weather.ceiling_ft);
            self.set(F::Pressure, weather.pressure_hpa);
            self.set(F::PressureChange, weather.pressure_hpa - station.recent_pressure_hpa);
            self.set(F::Precipitation, weather.precipitation_mm);
            self.set(F::RecentPrecipitation, station.recent_precipitation_mm);
            self.set(F::Phenomena, weather.phenomena.0 as f32);
        }
        if let Some(station @ Station { weather, .. }) = dest {
            self.set(F::DestWind, wind(station));
            self.set(F::DestVisibility, weather.visibility_m);
            self.set(F::DestPrecipitation, station.recent_precipitation_mm);
            self.set(F::DestPhenomena, weather.phenomena.0 as f32);
        }
    }
}
