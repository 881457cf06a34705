//! The rules of the tower and outlook screens. Their models are trained for the moment when a
//! period starts, so the forecast made then is kept until the next.

use super::page::{Body, Hours, Measure, Outlook, TOWER_AIRPORTS, TOWER_HOURS, Tower, round_total};
use super::{Post, Watch};
use crate::{Code, LocalTime, Minutes, Network, Period, Readiness, State, Time};
use core::cmp::Reverse;

/// Totals that are this many periods behind the clock have stopped coming.
const BEHIND: i32 = 2;

/// A network model's latest forecast.
#[derive(Default)]
pub(super) struct Issue<'a> {
    /// The first period that it covers, if there is one.
    pub first: Option<i32>,
    /// Whether totals have come since.
    pub is_stale: bool,
    /// Each airport's forecasts in turn.
    pub outputs: &'a mut [f32],
}

/// As many of the items as fit. `collect` would panic on more.
fn first_of<T, const N: usize>(mut items: impl Iterator<Item = T>) -> heapless::Vec<T, N> {
    let mut list = heapless::Vec::new();
    let _ = items.try_for_each(|item| list.push(item));
    list
}

fn measure(network: &Network) -> Measure {
    let name = if network.measure == "on_time_rate" { "on-time rate" } else { network.measure };
    let mut measure = Measure::new();
    let spaced = name.chars().map(|it| if it == '_' { ' ' } else { it });
    let _ = spaced.filter(char::is_ascii).try_for_each(|it| measure.push(it));
    measure
}

impl Post<'_> {
    /// Forecasts anew if a period has started or totals have come.
    pub(super) fn reissue(&mut self, state: &State, work: &mut [u32]) -> Option<()> {
        let (setup, issue) = (self.forecaster.setup(), &mut self.issue);
        let Readiness::Ready(first) = setup.network?.readiness(state, setup.zones) else {
            return None;
        };
        if core::mem::take(&mut issue.is_stale) || issue.first != Some(first) {
            let (_, outputs) = self.forecaster.network(state, work).ok()?;
            issue.outputs.iter_mut().zip(outputs).for_each(|(kept, output)| *kept = *output);
            issue.first = Some(first);
        }
        Some(())
    }

    /// Before the clock moves on to `next`, forecasts any period that has started. That is as
    /// in training: after every event of the period's first minute.
    pub(super) fn before(&mut self, next: Time, state: &mut State, work: &mut [u32]) -> Option<()> {
        let network = self.forecaster.setup().network.filter(|it| it.from_flights)?;
        state.clock().filter(|&clock| clock < next)?;
        let last = next - Minutes(1);
        state.advance(match network.period {
            Period::Hour => Period::Hour.start(Period::Hour.containing(last)),
            Period::Day => last,
        });
        self.reissue(state, work)
    }

    /// The tower or outlook screen, when the clock on it shows `clock`.
    pub(super) fn network_screen(
        &self,
        watch: &Watch,
        airport: Code,
        clock: LocalTime,
    ) -> Option<Body> {
        let network = self.forecaster.setup().network?;
        let Some(first) = self.issue.first.filter(|_| watch.is_warm() || !network.from_flights)
        else {
            return Some(Body::WarmingUp);
        };
        let (period, here) = (network.period, network.airports().position(|it| it == airport)?);
        let present = period.containing(Time(clock.0));
        if present.saturating_sub(first) >= BEHIND {
            return Some(Body::NoTotals);
        }
        if period == Period::Day {
            let forecasts = self.issue.outputs.chunks(self.task().outputs().len()).nth(here)?;
            let days = (0..).map(|ahead| first.saturating_add(ahead)).zip(forecasts);
            let days = days.filter(|&(day, _)| day >= present);
            return Some(Body::Outlook(Outlook {
                measure: measure(&network),
                on_time_rate: network.from_flights,
                days: first_of(days.map(|(day, &value)| (LocalTime(period.start(day).0), value))),
            }));
        }

        // The bits of floats that are not negative are in their order.
        let rank = |at: usize| (at != here, Reverse(network.mean(at).max(0.0).to_bits()), at);
        let after = |last| {
            let all = network.airports().enumerate().map(|(at, airport)| (rank(at), airport));
            all.filter(|&(rank, _)| Some(rank) > last).min()
        };
        let ranked = core::iter::successors(after(None), |&(rank, _)| after(Some(rank)));
        let airports = ranked.take(TOWER_AIRPORTS).map(|((.., at), airport)| Hours {
            airport,
            past: core::array::from_fn(|column| {
                let hour = first.saturating_sub((TOWER_HOURS - column) as i32);
                network.total(&watch.state, airport, hour).map(round_total)
            }),
            next: self.issue.outputs.get(at).map_or(0, |&value| round_total(value)),
        });
        let (measure, hour) = (measure(&network), first.rem_euclid(24));
        Some(Body::Tower(Tower { measure, hour, airports: first_of(airports) }))
    }
}
