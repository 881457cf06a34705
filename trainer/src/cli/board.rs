//! `offblock board`: serves the departures board and its feed.

use super::feed::Events;
use crate::board::{Hub, Limits, Server, Site};
use crate::display::replay::{self, Period};
use crate::display::{Feeder, Models};
use crate::terminal::log_line;
use anyhow::Result;
use clap::Args;
use std::io::{Write, stdout};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

/// Serve a departures board to browsers: history with --flights or --series, or else JSON Lines from standard input
#[derive(Args)]
#[command(mut_arg("speed", |speed| speed.help("How many times faster than life [default: 1]")))]
#[command(mut_arg("show", |show| {
    show.help("The view: gate, tower or outlook; a gate without --flight lists the departures")
}))]
#[command(mut_arg("flight", |flight| flight.help("The gate's flight, such as B61503 or \"DL 410\"")))]
#[command(after_help = "Examples:
  offblock board gate.obm tower.obm --airport JFK --flights f.csv --weather w.csv \\
      --from 2013-12-10T16:00 --speed 20
  airport-feed | offblock board gate.obm --listen 0.0.0.0 --host board.example.org")]
pub struct Board {
    /// The models that the page runs
    #[arg(value_name = "M.obm", required = true)]
    models: Vec<PathBuf>,
    /// The address to listen on; 0.0.0.0 opens the board to the network
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    listen: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// A name by which displays reach it, beside localhost and its addresses
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    #[command(flatten)]
    events: Events,
}

impl Board {
    pub fn run(self) -> Result<()> {
        let (models, mut memory) = (Models::read(&self.models)?, Vec::new());
        let mut desk = models.desk(&mut memory)?;
        let airports = self.events.data.options()?.airports()?;
        desk.show(self.events.choice.view(&desk, &airports)?);
        let (hub, site) = (Hub::default(), Site::new(&models, &airports, &self.host)?);
        let server = Server::start((self.listen, self.port).into(), site, &hub, Limits::default())?;
        writeln!(stdout(), "http://{}/", server.address())?;
        log_line!("Open that in a browser; ?view=departures, gate or tower chooses the view.");

        let name = (self.port != 0).then(|| PathBuf::from(format!("board-{}", server.address())));
        let feeder = &mut Feeder::new(hub, desk);
        self.events.feed(feeder, &airports, name.as_deref(), |feeder, source, period| {
            replay::play_unasked(
                feeder,
                source,
                Period { speed: period.speed.or(Some(1.0)), ..period },
            )
        })?;
        log_line!("The feed has ended, and the displays will say so. Ctrl-C stops the board.");
        server.wait()
    }
}
