//! Stands in for a command that this build leaves out, and says how to get it.

use anyhow::{Result, bail};
use clap::Args;
use std::ffi::OsString;

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Absent {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Absent {
    pub fn run(self, command: &str, feature: &str) -> Result<()> {
        let needs =
            if feature == "learn" { ", which needs CMake 3.28, libclang and C++" } else { "" };
        bail!(
            "this build leaves out `{command}`. It comes with the default feature `{feature}`\
             {needs}: run the same `cargo install` again without --no-default-features, or \
             `./x build` in offblock's source folder"
        )
    }
}
