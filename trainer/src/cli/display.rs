//! `offblock display`: the commands that prepare a display or talk to one.

use super::feed::Events;
use crate::display::{
    Feeder, Link, Models, Picture, Serial, Wire, image, replay, signing, watchdog,
};
use crate::emulator::{Board, Emulator, Log, kit};
use crate::output;
use crate::progress::Progress;
use crate::terminal::log_line;
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

/// Feed, update or photograph a display, real or emulated
#[derive(Subcommand)]
#[command(after_help = "Example:
  offblock display feed gate.obm --flights f.csv --from 2013-12-10 --picture gate.png")]
pub enum Display {
    Feed(Box<Feed>),
    /// Print a display's models and its free memory, as JSON
    #[command(after_help = "Example:
  offblock display status --port /dev/ttyUSB0")]
    Status(Port),
    /// Save a display's screen
    #[command(after_help = "Example:
  offblock display picture --port /dev/ttyUSB0 --out screen.png")]
    Picture {
        #[command(flatten)]
        port: Port,
        /// The picture
        #[arg(long, value_name = "FILE.png")]
        out: PathBuf,
    },
    /// Make a pair of keys for signing updates: NAME.key, to keep secret, and NAME.pub
    #[command(after_help = "Example:
  offblock display keygen --out hall")]
    Keygen {
        /// Their name
        #[arg(long, value_name = "NAME")]
        out: PathBuf,
    },
    /// Sign models as a package for `update`
    #[command(after_help = "Example:
  offblock display sign gate.obm tower.obm --key hall.key --out june.obp")]
    Sign {
        #[command(flatten)]
        files: Files,
        /// The private key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// The package
        #[arg(long, value_name = "FILE.obp")]
        out: PathBuf,
    },
    /// Send a signed package to a display; it keeps its old models on any failure
    #[command(after_help = "Example:
  offblock display update june.obp --port /dev/ttyUSB0")]
    Update {
        /// The package
        #[arg(value_name = "FILE.obp")]
        package: PathBuf,
        #[command(flatten)]
        port: Port,
    },
    /// Make the flash image of an STM32F405, if the models fit; `./x flash` also flashes it
    #[command(after_help = "Example:
  offblock display image gate.obm --key hall.pub --out hall.bin")]
    Image {
        #[command(flatten)]
        files: Files,
        /// The public key that will sign its updates
        #[arg(long, value_name = "NAME.pub")]
        key: PathBuf,
        /// The image
        #[arg(long, value_name = "FILE.bin")]
        out: PathBuf,
    },
    /// Run an emulated display, and print the port on which the other commands reach it
    #[command(after_help = "Example:
  offblock display emulate gate.obm --key hall.pub --minutes 10")]
    Emulate {
        /// The models in its flash
        #[arg(value_name = "M.obm")]
        models: Vec<PathBuf>,
        /// The public key that will sign its updates
        #[arg(long, value_name = "NAME.pub")]
        key: Option<PathBuf>,
        /// The board
        #[arg(long, value_enum, default_value_t)]
        board: Board,
        /// Stop it after this long
        #[arg(long, default_value_t = 60)]
        minutes: u32,
    },
}

#[derive(Args)]
pub struct Files {
    /// The display's models
    #[arg(value_name = "M.obm", required = true)]
    models: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Port {
    /// The display's serial port, such as /dev/ttyUSB0
    #[arg(long)]
    port: PathBuf,
}

impl Port {
    fn link(&self) -> Result<Link> {
        Ok(Link::new(Serial::open(&self.port, None)?))
    }
}

/// Send events to a display: history with --flights or --series, or else JSON Lines from standard input
#[derive(Args)]
#[command(after_help = "Examples:
  offblock display feed gate.obm --flights f.csv --weather w.csv \\
      --from 2013-12-10 --until 2013-12-10T18:00 --picture gate.png
  airport-feed | offblock display feed gate.obm --port /dev/ttyUSB0 --flight DL410")]
pub struct Feed {
    #[command(flatten)]
    files: Files,
    /// The display's serial port [default: an emulated display]
    #[arg(long)]
    port: Option<PathBuf>,
    /// The board to emulate
    #[arg(long, value_enum, default_value_t, conflicts_with = "port")]
    board: Board,
    /// Print the log of the display on --port, which runs this firmware
    #[arg(long, value_name = "ELF", requires = "port")]
    log: Option<PathBuf>,
    /// Save the screen when the feed ends
    #[arg(long, value_name = "FILE.png")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    events: Events,
}

impl Feed {
    fn link(&self, models: &Models) -> Result<Link> {
        if let Some(port) = &self.port {
            return Ok(Link::new(Serial::open(
                port,
                self.log.as_deref().map(Log::new).transpose()?,
            )?));
        }
        let image = image::build(self.board, Some(models), None)?;
        let log = Log::new(&kit::firmware(self.board.firmware())?)?;
        Ok(Link::new(Emulator::start(self.board, &image, Some(log))?))
    }

    fn run(self) -> Result<()> {
        let (models, mut memory) = (Models::read(&self.files.models)?, Vec::new());
        let (mut desk, data) = (models.desk(&mut memory)?, &self.events.data);
        let airports = data.options()?.airports()?;
        desk.show(self.events.choice.view(&desk, &airports)?);
        if let Some(picture) = &self.picture {
            let inputs = data.files().chain(&self.files.models).chain(&self.log);
            output::check(picture, inputs.chain(&self.events.state))?;
        }
        let (mut feeder, port) = (Feeder::new(self.link(&models)?, desk), self.port.as_deref());
        let skipped =
            self.events.feed(&mut feeder, &airports, port, |feeder, source, period| {
                replay::print(feeder, source, period, stdout())
            })?;
        if let Some(path) = &self.picture {
            feeder.picture()?.save(path)?;
        }
        ensure!(skipped == 0, "{skipped} of the feed's lines were skipped, as said above");
        Ok(())
    }
}

impl Display {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Feed(feed) => feed.run()?,
            Self::Status(port) => {
                writeln!(stdout(), "{}", serde_json::to_string_pretty(&port.link()?.hello()?)?)?;
            }
            Self::Picture { port, out } => {
                let mut link = port.link()?;
                link.hello()?;
                Picture::take(&mut link, false)?.save(&out)?;
            }
            Self::Keygen { out } => {
                let [private, public] = signing::generate(&out)?.map(|it| it.display().to_string());
                log_line!(
                    "Wrote {private}, to keep secret and to sign with, and {public}, to flash."
                );
            }
            Self::Sign { files, key, out } => {
                output::check(&out, files.models.iter().chain([&key]))?;
                let (models, key) = (Models::read(&files.models)?, signing::private_key(&key)?);
                let package = models.package(|bytes| signing::signature(&key, bytes))?;
                watchdog::check_self_tests(models.files())?;
                output::write(&out, &package)?;
            }
            Self::Update { package: path, port } => {
                let package = signing::read_package(&path)?;
                watchdog::check_package(&package).with_context(|| path.display().to_string())?;
                let progress = Progress::new("Sending", package.len());
                let health = port.link()?.update(&package, |bytes| progress.advance(bytes))?;
                drop(progress);
                log_line!("The display now uses the models {:08x?}.", health.models);
            }
            Self::Image { files, key, out } => {
                output::check(&out, files.models.iter().chain([&key]))?;
                let (models, key) = (Models::read(&files.models)?, signing::public_key(&key)?);
                let bytes = image::build(Board::Stm32f405, Some(&models), Some(key))?;
                let free = image::try_out(&models)?;
                output::write(&out, &bytes)?;
                log_line!("Wrote {}. The models leave {free} bytes of RAM free.", out.display());
            }
            Self::Emulate { models, key, board, minutes } => {
                let models = (!models.is_empty()).then(|| Models::read(&models)).transpose()?;
                let key = key.as_deref().map(signing::public_key).transpose()?;
                let image = image::build(board, models.as_ref(), key)?;
                let (mut emulator, port) = Emulator::start_on_port(board, &image)?;
                writeln!(stdout(), "{}", port.display())?;
                emulator.receive(Duration::from_secs(60) * minutes)?;
            }
        }
        Ok(())
    }
}
