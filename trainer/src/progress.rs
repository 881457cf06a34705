//! Showing that long work is going on: a bar on a terminal, and a line now and then elsewhere.

use crate::terminal::log_line;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BETWEEN_LINES: Duration = Duration::from_secs(10);

/// Counts steps of work, from any thread, on standard error.
pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    /// Starts work of about `steps` steps.
    pub fn new(task: &str, steps: usize) -> Self {
        let style =
            ProgressStyle::with_template("{prefix} {wide_bar} {percent}%, {eta} left {msg}");
        let bar = ProgressBar::new(steps as u64).with_style(style.expect("the template is valid"));
        Self { bar: bar.with_prefix(task.to_owned()), last_line: Mutex::new(Instant::now()) }
    }

    /// Sets the words that follow the count, such as the latest loss.
    pub fn say(&self, words: String) {
        self.bar.set_message(words);
    }

    /// Counts steps that are done, or that turned out not to be needed.
    pub fn advance(&self, steps: usize) {
        let bar = &self.bar;
        bar.inc(steps as u64);
        if let (true, Ok(mut last)) = (bar.is_hidden(), self.last_line.try_lock())
            && last.elapsed() >= BETWEEN_LINES
        {
            *last = Instant::now();
            let percent = 100 * bar.position() / bar.length().unwrap_or(1).max(1);
            log_line!(
                "{}: {percent}%, {} s left {}",
                bar.prefix(),
                bar.eta().as_secs(),
                bar.message()
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
