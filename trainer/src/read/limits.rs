//! How large input may be, and the checks that refuse it early past that.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// The longest row, and so the longest cell.
pub const ROW_BYTES: usize = 1 << 20;
/// Compressed data may grow to this size whatever its ratio. Real tables grow 5 to 30 times.
const FREE_BYTES: u64 = 128 << 20;
const RATIO: u64 = 200;
/// The most that is copied from a pipe.
const PIPE_BYTES: u64 = 64 << 30;
/// The nesting limit of directories, of archives, and of compression layers.
pub const DEPTH: usize = 8;
/// The kind of every error that reports an exceeded limit.
pub const ERROR_KIND: io::ErrorKind = io::ErrorKind::QuotaExceeded;

/// Shows a closure all that is read through it; the closure can stop the reading.
pub struct Watched<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1(&buffer[..length]).map(|()| length)
    }
}

fn require(is_within: bool, message: impl FnOnce() -> String) -> io::Result<()> {
    if is_within { Ok(()) } else { Err(io::Error::new(ERROR_KIND, message())) }
}

/// Refuses data that has grown more than any table does.
pub fn check_growth(packed: u64, unpacked: u64) -> io::Result<()> {
    require(unpacked <= FREE_BYTES || unpacked / RATIO <= packed, || {
        format!(
            "it decompresses past the limit of {} MiB or {RATIO} times its size, whichever is \
             more; if it is a real table, give it as plain CSV",
            FREE_BYTES >> 20
        )
    })
}

/// One table's share of the decompression allowance of a path on the command line.
pub struct Account {
    /// The size on disk of all the path's files.
    input_length: u64,
    /// The bytes that all the path's accounts have been charged.
    total_charged: Arc<Mutex<u64>>,
    own_charged: AtomicU64,
}

impl Account {
    /// The first account of a new allowance.
    pub fn new(input_length: u64) -> Self {
        Self { input_length, total_charged: Arc::default(), own_charged: AtomicU64::new(0) }
    }

    /// Creates another account that draws on the same allowance.
    pub fn share_allowance(&self) -> Self {
        Self { total_charged: self.total_charged.clone(), ..Self::new(self.input_length) }
    }

    /// Charges `length` decompressed bytes, or fails if they exceed the allowance.
    pub fn charge(&self, length: u64) -> io::Result<()> {
        let mut total = self.total_charged.lock().unwrap_or_else(PoisonError::into_inner);
        let new_total = total.saturating_add(length);
        check_growth(self.input_length, new_total)?;
        *total = new_total;
        self.own_charged.fetch_add(length, Relaxed);
        Ok(())
    }

    /// Refunds this account's charges, so that a table that is read twice counts once.
    pub fn reset(&self) {
        let mut total = self.total_charged.lock().unwrap_or_else(PoisonError::into_inner);
        *total -= self.own_charged.swap(0, Relaxed);
    }
}

/// Refuses a row that never ends, before it fills the memory.
pub fn check_row(length: usize) -> io::Result<()> {
    require(length <= ROW_BYTES, || {
        format!(
            "a line is longer than the limit of {} MiB; look for a quote that is not closed",
            ROW_BYTES >> 20
        )
    })
}

/// Refuses a pipe that never ends, before it fills the disk.
pub fn check_pipe(length: u64) -> io::Result<()> {
    require(length <= PIPE_BYTES, || {
        format!("it is past the limit of {} GiB for a pipe; give it as files", PIPE_BYTES >> 30)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accounts_share_one_allowance_and_a_reset_refunds_only_its_own_charges() {
        let first = Account::new(1);
        let second = first.share_allowance();
        first.charge(FREE_BYTES - 10).unwrap();
        second.charge(10).unwrap();
        assert_eq!(second.charge(1).unwrap_err().kind(), ERROR_KIND);
        second.reset();
        assert!(second.charge(11).is_err());
        second.charge(10).unwrap();
    }
}
