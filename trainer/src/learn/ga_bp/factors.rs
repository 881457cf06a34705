//! The candidate inputs of the network, and how each is scaled and regularised.

use crate::graph::Scaling;
use offblock_airport::Feature::{self, *};
use offblock_airport::Reason;

/// The factors that grey analysis chooses among, after the one that carries the delay so far.
/// Each has its expected variation in service, in its own unit. A short training period can show
/// far less: a dry week has almost no precipitation.
pub const FACTORS: [(Feature, f32); 26] = [
    (ScheduledBlock, 200.0),
    (CarrierCode, 10.0),
    (OriginCode, 10.0),
    (DestCode, 10.0),
    (WeekdayCode, 10.0),
    (HourCode, 10.0),
    (Demand, 20.0),
    (Overdue, 30.0),
    (RunningDelay, 60.0),
    (OriginDelay, 60.0),
    (DestDelay, 60.0),
    (OriginGain, 15.0),
    (DestGain, 15.0),
    (ArrivalsGain, 15.0),
    (RouteGain, 15.0),
    (ReturnBlock, 15.0),
    (UsualRouteGain, 15.0),
    (UsualFlightGain, 15.0),
    (UsualHourGain, 15.0),
    (Temperature, 30.0),
    (Wind, 25.0),
    (Visibility, 15_000.0),
    (Precipitation, 10.0),
    (RecentPrecipitation, 5.0),
    (PressureChange, 10.0),
    (DewPointSpread, 20.0),
];
/// The variation of the delay so far, in minutes.
const DELAY_VARIATION: f32 = 15.0;

/// The expected variation of `feature` in service.
pub fn get_variation(feature: Feature) -> f32 {
    let entry = FACTORS.iter().find(|(factor, _)| *factor == feature);
    entry.map_or(DELAY_VARIATION, |&(_, variation)| variation)
}

/// The strength of the penalty on `feature`, as a number of extra flights that show it to have no
/// effect over its expected variation. It grows with the number of flights that share one value,
/// since those are not independent evidence.
pub fn get_prior_flight_count(feature: Feature) -> f64 {
    match feature {
        WeekdayCode => 1000.0,
        _ if feature.reason() == Reason::Weather => 100.0,
        Overdue | RunningDelay | OriginDelay | DestDelay => 10.0,
        DepartureDelay | LeastDelay => 3.0,
        _ => 1.0,
    }
}

/// Maps the range of `series`, widened to at least `min_range`, to -1..=1, and NaN to its mean.
pub fn fit_scaling(series: impl Iterator<Item = f32> + Clone, min_range: f32) -> Scaling {
    let known = series.filter(|x| !x.is_nan());
    let min = known.clone().fold(f32::MAX, f32::min);
    let max = known.clone().fold(f32::MIN, f32::max);
    let mean = known.clone().map(f64::from).sum::<f64>() / known.count() as f64;
    let gain = 2.0 / (max - min).max(min_range);
    Scaling { fill: mean as f32, gain, offset: -min.midpoint(max) * gain }
}
