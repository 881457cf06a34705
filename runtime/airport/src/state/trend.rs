//! Rolling means of how flights have fared: by airport, carrier, route and flight number.
//! Each outcome's weight fades exponentially with its age.

use super::table::Keyed;
use crate::{FlightId, Time};
use bytemuck::{Pod, Zeroable};
use offblock_runtime::math::exp;
use serde::{Deserialize, Serialize};

/// What a trend averages, and over which flights. A "gain" is the arrival delay less the
/// departure delay. "Usual" trends span days; the others, hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    NetworkDelay,
    OriginDelay,
    CarrierDelay,
    DestDelay,
    UsualCarrierDelay,
    UsualRouteDelay,
    UsualFlightDelay,
    /// Minutes at the stand, when the aircraft came in too late for anything but a quick turn.
    UsualTurnaround,
    OriginGain,
    DestGain,
    /// Minutes from stand to stand.
    RouteBlock,
    UsualRouteBlock,
    UsualFlightGain,
    UsualHourGain,
    CarrierDestDelay,
    /// Capped closely like the usual delays, but over hours.
    CarrierTypicalDelay,
}

const KIND_BITS: u32 = 5;
/// Steps of a stored weight in the weight of one fresh outcome.
const ONE: f32 = 64.0;

impl Topic {
    /// Minutes in which a weight falls to 1/e, and minutes without news after which the trend is
    /// forgotten. The order is that of the variants.
    const MEMORY: [(u16, u16); 16] = {
        const HOUR: u16 = 60;
        const DAY: u16 = 24 * HOUR;
        [
            (90, 8 * HOUR),
            (HOUR, 8 * HOUR),
            (2 * HOUR, 10 * HOUR),
            (2 * HOUR, 10 * HOUR),
            (2 * DAY, 4 * DAY),
            (5 * DAY, 4 * DAY),
            (14 * DAY, 8 * DAY),
            (7 * DAY, 8 * DAY),
            (2 * HOUR, 10 * HOUR),
            (3 * HOUR, 12 * HOUR),
            (6 * HOUR, 30 * HOUR),
            (5 * DAY, 8 * DAY),
            (10 * DAY, 8 * DAY),
            (7 * DAY, 8 * DAY),
            (3 * HOUR, 10 * HOUR),
            (4 * HOUR, 12 * HOUR),
        ]
    };

    /// The key of this topic's trend for a flight: a hash of what it shares with the others.
    #[inline(always)]
    pub fn key(self, id: &FlightId) -> u32 {
        let [origin, dest, carrier] = [id.origin.0, id.dest.0, id.carrier.0];
        let parts = match self {
            Self::NetworkDelay => [0, 0, 0],
            Self::OriginDelay | Self::OriginGain => [origin, 0, 0],
            Self::CarrierDelay => [carrier, 0, 0],
            Self::DestDelay | Self::DestGain => [dest, 0, 0],
            Self::CarrierDestDelay => [dest, carrier, 0],
            Self::CarrierTypicalDelay | Self::UsualCarrierDelay | Self::UsualTurnaround => {
                [origin, carrier, 0]
            }
            Self::RouteBlock => [origin, dest, 0],
            Self::UsualRouteDelay | Self::UsualRouteBlock => [origin, dest, carrier],
            Self::UsualFlightDelay | Self::UsualFlightGain => [origin, carrier, id.number],
            Self::UsualHourGain => [origin, (id.scheduled_departure.0 / 60 % 24) as u16, 0],
        };
        let packed = parts.into_iter().fold(0, |packed, part| packed << 16 | u64::from(part));
        let hash = (packed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        hash >> KIND_BITS << KIND_BITS | self as u32
    }
}

/// One rolling mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Trend {
    key: u32,
    mean: f32,
    /// The low bits of the time of the last outcome. A trend is swept long before they wrap.
    at: u16,
    weight: u16,
}

impl Keyed for Trend {
    #[inline]
    fn key(&self) -> u32 {
        self.key
    }
}

impl Trend {
    #[inline]
    pub(super) fn new(key: u32, now: Time) -> Self {
        Self { key, mean: 0.0, at: now.0 as u16, weight: 0 }
    }

    #[inline]
    fn memory(&self) -> (u16, u16) {
        Topic::MEMORY.get(self.key as usize % (1 << KIND_BITS)).copied().unwrap_or((1, 0))
    }

    #[inline]
    fn age(&self, now: Time) -> u16 {
        (now.0 as u16).wrapping_sub(self.at)
    }

    /// Whether it is still remembered some minutes after `now`.
    #[inline]
    pub(super) fn lasts(&self, now: Time, later: u16) -> bool {
        u32::from(self.age(now)) + u32::from(later) <= self.memory().1.into()
    }

    /// How many fresh outcomes each is worth. Several at once fill a vector unit's lanes.
    #[inline]
    fn weights<const N: usize>(trends: &[Self; N], now: Time) -> [f32; N] {
        let [mut ages, mut memories, mut weights] = [[0.0; N]; 3];
        for (at, trend) in trends.iter().enumerate() {
            ages[at] = trend.age(now).into();
            memories[at] = trend.memory().0.into();
            weights[at] = trend.weight.into();
        }
        for at in 0..N {
            weights[at] = weights[at] / ONE * exp(-ages[at] / memories[at]);
        }
        weights
    }

    /// Adds an outcome to each trend.
    #[inline]
    pub(super) fn add<const N: usize>(trends: &mut [Self; N], now: Time, outcomes: [i32; N]) {
        let weights = Self::weights(trends, now);
        for (at, trend) in trends.iter_mut().enumerate() {
            let weight = weights[at] + 1.0;
            trend.mean += (outcomes[at] as f32 - trend.mean) / weight;
            trend.weight = (weight * ONE + 0.5) as u16;
            trend.at = now.0 as u16;
        }
    }

    /// How far each mean is from its prior, drawn towards zero where it rests on few outcomes.
    #[inline]
    pub(super) fn beyond<const N: usize>(
        trends: &[Self; N],
        now: Time,
        priors: [f32; N],
    ) -> [f32; N] {
        let weights = Self::weights(trends, now);
        core::array::from_fn(|at| {
            (trends[at].mean - priors[at]) * weights[at] / (weights[at] + 0.5)
        })
    }
}
