//! Installing a package in the spare slot. Nothing is written to the slot in use, and the spare
//! one counts only once its record is whole, so power may fail at any moment.

use core::fmt;
use ed25519_dalek::{Signature, VerifyingKey};
use offblock_airport::desk::{Desk, Unfit};
use offblock_airport::link::package::{self, ERASED, LINE, Record, SECTOR, SLOT};

/// The flash did not do as it was asked.
#[derive(Clone, Copy, Debug)]
pub struct FlashFault;

/// [`SLOT`] bytes of memory-mapped NOR flash, on a four-byte boundary.
pub trait Slot {
    /// What it holds.
    fn bytes(&self) -> &[u8];
    /// Sets every bit of one of its three [`SECTOR`]s.
    fn erase(&mut self, sector: u8) -> Result<(), FlashFault>;
    /// Clears the bits that are clear in `bytes`, which lie within the slot.
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFault>;
}

/// Why an update does not go on.
pub enum Refusal {
    Flash,
    TooLarge,
    NotErased,
    NoKey,
    Signature,
    Unfit(Unfit),
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Flash => "its flash could not be erased or written",
            Self::TooLarge => "the package is larger than a slot",
            Self::NotErased => "the spare slot was not erased first",
            Self::NoKey => "it was flashed without a public key: flash it again with --key",
            Self::Signature => {
                "the package is damaged, or was not signed with its key: sign the models again"
            }
            Self::Unfit(unfit) => return unfit.fmt(out),
        })
    }
}

/// Only a slot without a record may change, so a record always speaks of what was checked.
fn check_open(slot: &impl Slot) -> Result<(), Refusal> {
    let is_open = slot.bytes().iter().take(LINE).all(|&byte| byte == ERASED);
    is_open.then_some(()).ok_or(Refusal::NotErased)
}

fn write_checked(slot: &mut impl Slot, offset: usize, bytes: &[u8]) -> Result<(), Refusal> {
    let end = offset.checked_add(bytes.len()).filter(|&end| end <= SLOT);
    let end = end.ok_or(Refusal::TooLarge)?;
    check_open(slot)?;
    let took = slot.write(offset, bytes).is_ok() && slot.bytes().get(offset..end) == Some(bytes);
    took.then_some(()).ok_or(Refusal::Flash)
}

fn package(slot: &impl Slot, length: u32) -> Result<&[u8], Refusal> {
    slot.bytes().get(LINE..).and_then(|it| it.get(..length as usize)).ok_or(Refusal::TooLarge)
}

pub fn erase(slot: &mut impl Slot, sector: u8) -> Result<(), Refusal> {
    match usize::from(sector) {
        0 => {}
        sector if sector < SLOT / SECTOR => check_open(slot)?,
        _ => return Err(Refusal::TooLarge),
    }
    // The controller reports no worn cell, so only reading the sector back shows one.
    let is_blank = |bytes: &[u8]| bytes.iter().all(|&byte| byte == ERASED);
    let took = slot.erase(sector).is_ok()
        && slot.bytes().chunks(SECTOR).nth(sector.into()).is_some_and(is_blank);
    took.then_some(()).ok_or(Refusal::Flash)
}

/// Writes part of a package.
pub fn write(slot: &mut impl Slot, offset: u32, bytes: &[u8]) -> Result<(), Refusal> {
    write_checked(slot, (offset as usize).saturating_add(LINE), bytes)
}

/// Checks the signature of the package as it lies in the flash.
#[inline(never)]
pub fn verify(slot: &impl Slot, length: u32, key: &[u8; 32]) -> Result<(), Refusal> {
    check_open(slot)?;
    let key = Some(key).filter(|key| **key != [ERASED; 32]);
    let key = key.and_then(|key| VerifyingKey::from_bytes(key).ok()).ok_or(Refusal::NoKey)?;
    let (signature, models) =
        package(slot, length)?.split_first_chunk().ok_or(Refusal::Signature)?;
    key.verify_strict(models, &Signature::from_bytes(signature)).map_err(|_| Refusal::Signature)
}

/// Makes a verified package the one in use, if its models load, fit and pass their self-tests.
#[inline(never)]
pub fn commit(slot: &mut impl Slot, record: Record, banks: [&mut [u32]; 2]) -> Result<(), Refusal> {
    let files = package::files(package(slot, record.length)?);
    Desk::default().load(files, banks).map_err(Refusal::Unfit)?;
    write_checked(slot, 0, &record.to_bytes())
}
