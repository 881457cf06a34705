//! All of a display's flash in one file: firmware, public key, and models in the first slot.

use super::{Link, Models, watchdog};
use crate::emulator::{Board, Emulator, kit};
use anyhow::{Context, Result, bail};
use elf::{ElfBytes, abi::PT_LOAD, endian::LittleEndian};
use offblock_airport::link::package::{ERASED, KEY_AT, LINE, Record, SLOT, SLOTS_AT};

/// The image for a board. Without a key the display takes no updates. The second slot is in the
/// image too, erased, so that flashing leaves no older models behind.
pub fn build(board: Board, models: Option<&Models>, key: Option<[u8; 32]>) -> Result<Vec<u8>> {
    let path = kit::firmware(board.firmware())?;
    let mut image = vec![ERASED; SLOTS_AT + 2 * SLOT];
    copy_code(&std::fs::read(&path)?, board.flash(), &mut image[..KEY_AT])
        .with_context(|| format!("{} is damaged: run `./x firmware`", path.display()))?;
    image[KEY_AT..][..32].copy_from_slice(&key.unwrap_or([ERASED; 32]));
    if let Some(models) = models {
        image[SLOTS_AT..][..SLOT].copy_from_slice(&slot(models)?);
    }
    Ok(image)
}

/// A slot that holds `models`. They are not signed: whoever can flash the chip needs no key.
pub fn slot(models: &Models) -> Result<Vec<u8>> {
    let package = models.package(|_| [ERASED; LINE])?;
    let mut slot = Record { generation: 1, length: package.len() as u32 }.to_bytes().to_vec();
    slot.resize(LINE, ERASED);
    slot.extend(package);
    slot.resize(SLOT, ERASED);
    Ok(slot)
}

fn copy_code(firmware: &[u8], flash: u64, image: &mut [u8]) -> Result<()> {
    let firmware = ElfBytes::<LittleEndian>::minimal_parse(firmware)?;
    let segments = firmware.segments().context("it has no code")?;
    for segment in segments.iter().filter(|it| it.p_type == PT_LOAD && it.p_filesz > 0) {
        let bytes = firmware.segment_data(&segment)?;
        let start = segment.p_paddr.checked_sub(flash);
        let place = start.and_then(|start| image.get_mut(start as usize..)?.get_mut(..bytes.len()));
        place.context("it has code outside the flash")?.copy_from_slice(bytes);
    }
    Ok(())
}

/// Boots the models on an emulated Cortex-M4 with the real board's memory, and returns the bytes
/// of RAM that they leave free. The firmware itself is the judge of what fits.
pub fn try_out(models: &Models) -> Result<u32> {
    let image = build(Board::Mps2, Some(models), None)?;
    watchdog::check_self_tests(models.files())?;
    let health = Link::new(Emulator::start(Board::Mps2, &image, None)?).hello()?;
    match health.fault {
        Some(fault) => bail!("{fault}"),
        None => Ok(health.free_memory),
    }
}
