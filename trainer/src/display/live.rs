//! Feeds a display from JSON Lines as they come, and keeps the clock and the heartbeat going for
//! as long as they do. What is known is saved first, so a restarted host goes on where it was.

use super::json_lines::{Line, Said, minute};
use super::{Feeder, Lost, Outlet};
use crate::airports::Airports;
use crate::terminal::log_line;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use offblock_airport::desk::{Desk, Piece, View};
use offblock_airport::{Event, Minutes, News, Time, link};
use std::io::{BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

/// After this long without a line that makes sense, the display is left to say that it has no data.
const QUIET: Duration = Duration::from_secs(10 * 60);
const LONGEST_LINE: usize = 8192;
/// Lines that wait while the display is busy. Then the source is made to wait.
const BACKLOG: usize = 65_536;
/// How far a source's clock may be ahead of ours.
const SKEW: Minutes = Minutes(2);
const OLDEST: Minutes = Minutes::hours(72);
const STATE_MAGIC: &[u8] = b"offblock feed state 1\n";

/// How to feed.
pub struct Live<'a> {
    /// Whether the lines are a recording, whose own times are the clock.
    pub recorded: bool,
    /// Where the state is saved, and the view that the command line asked for.
    pub state: Option<(PathBuf, View)>,
    /// The airports that lines may name.
    pub airports: &'a Airports,
}

/// The file in which a port's state is kept unless another is named.
pub fn default_state(port: &Path) -> Result<PathBuf> {
    let home = || Some(std::env::home_dir()?.join(".local/state"));
    let folder = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(home);
    let folder =
        folder.context("there is no home folder: name a file with --state")?.join("offblock");
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}: name a file with --state", folder.display()))?;
    let name = port.to_string_lossy().replace(|it: char| !it.is_alphanumeric(), "-");
    Ok(folder.join(name.trim_matches('-')))
}

/// A line, with the time when it came.
type Arrival = (Timestamp, std::io::Result<Vec<u8>>);

fn listen(input: impl Read + Send + 'static) -> Receiver<Arrival> {
    let (sender, receiver) = sync_channel(BACKLOG);
    let mut input = std::io::BufReader::new(input);
    let mut next = move || {
        let mut line = Vec::new();
        input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line)?;
        if line.len() > LONGEST_LINE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        Ok(line)
    };
    std::thread::spawn(move || {
        loop {
            let line: std::io::Result<_> = next();
            let is_end = line.as_ref().is_ok_and(Vec::is_empty);
            if is_end || sender.send((Timestamp::now(), line)).is_err() {
                break;
            }
        }
    });
    receiver
}

impl Live<'_> {
    /// Gives `desk` the state that was saved, if there is one.
    fn restore(&self, desk: &mut Desk) -> Result<()> {
        let Some((path, asked)) = &self.state else { return Ok(()) };
        crate::output::check(path, [])?;
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let mut restore = || {
            let (views, pieces) =
                postcard::take_from_bytes(bytes.strip_prefix(STATE_MAGIC)?).ok()?;
            for piece in link::items::<Piece>(pieces) {
                desk.restore(&piece.ok()?);
            }
            // A `show` line outlasts a restart, but not a new command line.
            let [asked_then, shown]: [View; 2] = views;
            desk.show(if asked_then == *asked && desk.can_show(&shown) { shown } else { *asked });
            let ahead =
                desk.clock().zip(minute(Timestamp::now()).ok()).map(|(then, now)| then - now);
            (self.recorded || ahead <= Some(SKEW)).then_some(())
        };
        restore().with_context(|| {
            format!(
                "{} is not a saved feed, or is from a later time than this computer's clock: set \
                 the clock, remove the file, or name another with --state",
                path.display()
            )
        })
    }

    fn save(&self, desk: &Desk) -> Result<()> {
        let Some((path, asked)) = &self.state else { return Ok(()) };
        let mut bytes = STATE_MAGIC.to_vec();
        postcard::to_extend(&[*asked, desk.view()], &mut bytes)?;
        desk.snapshot().try_for_each(|piece| postcard::to_extend(&piece, &mut bytes))?;
        crate::output::write(path, &bytes)
    }

    fn time(&self, line: &Line, came: Time, feeder: &Feeder<impl Outlet>) -> Result<Time> {
        if self.recorded {
            return line.at()?.or(feeder.desk().clock()).context("a recording starts with an `at`");
        }
        let at = line.at()?.unwrap_or(came);
        ensure!(at - came <= SKEW, "`at` is in the future: check its zone, and both clocks");
        ensure!(came - at <= OLDEST, "`at` is more than three days ago: play it with --recorded");
        Ok(at.min(came))
    }

    /// Takes in a line, and says whether it had anything on it.
    fn take(&self, text: &[u8], came: Timestamp, feeder: &mut Feeder<impl Outlet>) -> Result<bool> {
        ensure!(text.len() <= LONGEST_LINE, "it is longer than {LONGEST_LINE} bytes");
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
        if text.is_empty() {
            return Ok(false);
        }
        let line = Line::parse(text)?;
        let at = self.time(&line, minute(came)?, feeder)?;
        match line.said(at, self.airports)? {
            Said::Show(choice) => feeder.show(choice.view(feeder.desk(), self.airports)?),
            Said::Event(event) => {
                if self.recorded {
                    feeder.pass_time(at);
                }
                feeder.tell(event);
            }
        }
        Ok(true)
    }

    /// Feeds until `input` ends. A line that makes no sense is reported and skipped, and the
    /// count of those is returned. A display that answers neither at first nor at last is an error.
    pub fn run(
        &self,
        feeder: &mut Feeder<impl Outlet>,
        input: impl Read + Send + 'static,
    ) -> Result<usize> {
        self.restore(feeder.revise())?;
        let lines = listen(input);
        let (mut number, mut skipped, mut heard, mut answers) = (0, 0, None::<Instant>, true);
        loop {
            let first = match lines.recv_timeout(Feeder::HEARTBEAT) {
                Err(RecvTimeoutError::Disconnected) if answers => return Ok(skipped),
                Err(RecvTimeoutError::Disconnected) => return feeder.flush().map(|()| skipped),
                first => first.ok(),
            };
            let mut is_news = false;
            for (came, text) in first.into_iter().chain(lines.try_iter()).take(BACKLOG) {
                number += 1;
                match self.take(&text.context("cannot read the feed")?, came, feeder) {
                    Ok(said) => is_news |= said,
                    Err(error) => {
                        skipped += 1;
                        log_line!("warning: line {number} is skipped: {error:#}");
                    }
                }
            }
            if is_news {
                heard = Some(Instant::now());
            }
            if heard.is_none_or(|heard| heard.elapsed() >= QUIET) {
                continue;
            }
            if !self.recorded {
                feeder.tell(Event { at: minute(Timestamp::now())?, news: News::Tick });
            }
            if is_news {
                self.save(feeder.desk())?;
            }
            let outcome = feeder.flush();
            match &outcome {
                Ok(()) if !answers => log_line!("the display is back, and up to date"),
                Ok(()) => {}
                Err(error) if !error.is::<Lost>() || feeder.snapshots() == 0 => {
                    return outcome.map(|()| 0);
                }
                Err(error) if answers => log_line!("warning: {error:#}; still trying"),
                Err(_) => {}
            }
            answers = outcome.is_ok();
        }
    }
}
