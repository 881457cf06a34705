//! The arguments that `display feed` and `board` share: where events come from, and what to show.

use super::data::Data;
use crate::airports::Airports;
use crate::display::live::{self, Live};
use crate::display::replay::{self, Period};
use crate::display::{Choice, Feeder, Outlet};
use crate::totals::Source;
use anyhow::Result;
use clap::Args;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(group(clap::ArgGroup::new("history").multiple(true).args(["flights", "weather", "series"])))]
#[command(mut_arg("rows", |rows| rows.hide(true).conflicts_with("models")))]
pub struct Events {
    /// Where to start: a local date or time, such as 2013-12-10T06:00. Earlier data warms the state
    #[arg(long, value_name = "TIME", requires = "history", help_heading = "History")]
    from: Option<String>,
    /// Where to stop
    #[arg(long, value_name = "TIME", requires = "history", help_heading = "History")]
    until: Option<String>,
    /// How many times faster than life [default: as fast as the link allows]
    #[arg(long, value_name = "N", requires = "history", help_heading = "History")]
    speed: Option<f64>,
    /// Take the time from the lines' `at`, not from this computer's clock
    #[arg(long, conflicts_with = "history", help_heading = "JSON Lines")]
    recorded: bool,
    /// Where the feed keeps what it knows [default: for a port, in ~/.local/state/offblock]
    #[arg(long, value_name = "FILE", conflicts_with = "history", help_heading = "JSON Lines")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub data: Data,
}

impl Events {
    /// Has `play` play the history, or else feeds standard input, and returns how many lines of
    /// that were skipped. `port` names the file in which a live feed keeps its state.
    pub fn feed<To: Outlet>(
        &self,
        feeder: &mut Feeder<To>,
        airports: &Airports,
        port: Option<&Path>,
        play: impl FnOnce(&mut Feeder<To>, Source, Period) -> Result<()>,
    ) -> Result<usize> {
        let (data, view) = (&self.data, feeder.desk().view());
        if data.flights.is_empty() && data.weather.is_empty() && data.series.is_none() {
            let port = port.filter(|_| !self.recorded && self.state.is_none());
            let state = port.map(live::default_state).transpose()?.or(self.state.clone());
            let state = state.map(|path| (path, view));
            return Live { recorded: self.recorded, state, airports }.run(feeder, std::io::stdin());
        }
        data.with_source(|source| {
            replay::check_models(feeder.desk(), source)?;
            let ends = [self.from.as_deref(), self.until.as_deref()];
            let period = Period::new(ends, self.speed, source, (view.airport, airports))?;
            play(feeder, source, period).map(|()| 0)
        })
    }
}
