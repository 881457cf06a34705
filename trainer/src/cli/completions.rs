//! `offblock completions`.

use anyhow::Result;
use clap::Args;
use clap_complete::Shell;
use std::io::{Write, stdout};

/// Print a script with which a shell completes offblock's commands and options
#[derive(Args)]
#[command(after_help = "Examples:
  offblock completions bash > ~/.local/share/bash-completion/completions/offblock
  offblock completions fish > ~/.config/fish/completions/offblock.fish")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "offblock", &mut script);
        Ok(stdout().write_all(&script)?)
    }
}
