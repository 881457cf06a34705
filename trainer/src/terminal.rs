//! Text from files, feeds and displays, on its way to a terminal.

use std::io::Write;

/// The text without control characters, so that it cannot command the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Writes `message` and a newline to standard error, replacing every control character except
/// its own newlines. A write error is ignored: a closed or full standard error must not end a job.
pub fn write_diagnostic(message: &str) {
    let text = String::from_iter(message.split('\n').map(|line| printable(line) + "\n"));
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Formats a progress message, a warning or an error for [`write_diagnostic`].
macro_rules! log_line {
    ($($arguments:tt)*) => {
        $crate::terminal::write_diagnostic(&format!($($arguments)*))
    };
}
pub(crate) use log_line;
