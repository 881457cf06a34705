//! The command line: one file a command, each a thin call into the library.

#[cfg(not(all(feature = "learn", feature = "onnx")))]
mod absent;
mod board;
mod completions;
pub mod data;
mod display;
mod feed;
mod import;
mod ingest;
mod model;
mod predict;
mod report;
mod show;
#[cfg(feature = "learn")]
mod train;
mod validate;

use crate::terminal::log_line;
use clap::{CommandFactory, Parser, Subcommand};
use std::io;
use std::process::ExitCode;

/// Trains flight-delay models for the displays that show them.
#[derive(Parser)]
#[command(name = "offblock", version)]
#[command(after_help = "Examples:
  offblock inspect gate.obm
  offblock predict gate.obm --flights flights.csv --weather weather.csv")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Ingest(ingest::Ingest),
    #[cfg(feature = "learn")]
    Train(train::Train),
    #[cfg(feature = "learn")]
    Ablate(train::Ablate),
    /// Train a model (not in this build: run it to see how to get it)
    #[cfg(not(feature = "learn"))]
    Train(absent::Absent),
    /// Run a paper's ablations (not in this build: run it to see how to get it)
    #[cfg(not(feature = "learn"))]
    Ablate(absent::Absent),
    Predict(predict::Predict),
    Validate(validate::Validate),
    Report(report::Report),
    Inspect(model::Inspect),
    Bench(model::Bench),
    Import(import::Import),
    #[command(subcommand)]
    Display(display::Display),
    Board(Box<board::Board>),
    #[cfg(feature = "onnx")]
    Export(model::Export),
    /// Write a model as ONNX (not in this build: run it to see how to get it)
    #[cfg(not(feature = "onnx"))]
    Export(absent::Absent),
    Completions(completions::Completions),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Ingest(command) => command.run(),
            #[cfg(feature = "learn")]
            Self::Train(command) => command.run(),
            #[cfg(feature = "learn")]
            Self::Ablate(command) => command.run(),
            #[cfg(not(feature = "learn"))]
            Self::Train(absent) => absent.run("train", "learn"),
            #[cfg(not(feature = "learn"))]
            Self::Ablate(absent) => absent.run("ablate", "learn"),
            Self::Predict(command) => command.run(),
            Self::Validate(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Import(command) => command.run(),
            Self::Display(command) => command.run(),
            Self::Board(command) => command.run(),
            #[cfg(feature = "onnx")]
            Self::Export(command) => command.run(),
            #[cfg(not(feature = "onnx"))]
            Self::Export(absent) => absent.run("export", "onnx"),
            Self::Completions(command) => command.run(),
        }
    }
}

/// The whole tree of commands, with their options and help.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Err(error) if !error.chain().any(is_closed_pipe) => {
            log_line!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether the program that reads our output, such as `head`, has stopped.
fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = match error.downcast_ref().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(error)) => Some(error.kind()),
        _ => error.downcast_ref().map(io::Error::kind),
    };
    let kind = kind.or_else(|| error.downcast_ref().and_then(serde_json::Error::io_error_kind));
    kind == Some(io::ErrorKind::BrokenPipe)
}
