//! Finds the firmware and the emulators: in the folder that `OFFBLOCK_FIRMWARE_KIT` names, or else
//! in a `firmware-kit` folder beside or above the command. `./x` builds one, and `./x dist` packs it.

use anyhow::{Context, Result};
use std::path::PathBuf;

fn folder() -> Option<PathBuf> {
    let beside = || {
        let program = std::env::current_exe().ok()?;
        program.ancestors().map(|folder| folder.join("firmware-kit")).find(|kit| kit.is_dir())
    };
    // An emulator starts in a folder of its own, where a relative path would lead nowhere.
    let named = std::env::var_os("OFFBLOCK_FIRMWARE_KIT").map(std::path::absolute);
    named.and_then(Result::ok).or_else(beside)
}

fn find(name: &str) -> Option<PathBuf> {
    Some(folder()?.join(name)).filter(|path| path.exists())
}

/// One of the programs of `firmware-demo/boards`.
pub fn firmware(name: &str) -> Result<PathBuf> {
    find(name).with_context(|| {
        let place = folder().map_or("installed".into(), |kit| format!("in {}", kit.display()));
        format!(
            "the firmware `{name}` is not {place}: unpack the offblock-firmware archive that \
             `./x dist` builds, and set OFFBLOCK_FIRMWARE_KIT to its firmware-kit folder; or in \
             offblock's source folder, run `./x firmware`"
        )
    })
}

/// The kit's copy of an emulator, or else its name, for the search path.
pub fn emulator(name: &str) -> PathBuf {
    find(name).unwrap_or_else(|| name.into())
}
