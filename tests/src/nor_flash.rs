//! A slot of NOR flash whose power can fail in the middle of an erase or a write.

use offblock::display::{Models, image};
use offblock_airport::link::package::{ERASED, SECTOR, SLOT};
use offblock_display::{FlashFault, Slot};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

/// The erases and writes that will still be completed. The next is cut short, and then the
/// power is off.
#[derive(Clone)]
pub struct Power(Arc<AtomicI64>);

impl Power {
    /// Power for that many operations.
    pub fn lasting(operations: i64) -> Self {
        Self(Arc::new(AtomicI64::new(operations)))
    }

    /// Whether it has not failed yet.
    pub fn is_on(&self) -> bool {
        self.0.load(SeqCst) >= 0
    }
}

/// One slot.
#[derive(Clone)]
pub struct NorFlash {
    words: Vec<u32>,
    /// Its supply, which the other slot shares.
    pub power: Power,
    /// The seed of what an interrupted operation leaves.
    pub seed: u64,
    /// A cell that an erase no longer sets. The flash does not report it.
    pub worn: Option<usize>,
}

impl NorFlash {
    /// A slot as it is flashed, with `models` or erased.
    pub fn new(models: Option<&Models>) -> Self {
        let bytes = models.map_or(vec![ERASED; SLOT], |models| image::slot(models).unwrap());
        Self {
            words: bytemuck::pod_collect_to_vec(&bytes),
            power: Power::lasting(i64::MAX),
            seed: 0,
            worn: None,
        }
    }

    /// Its cells, to damage.
    pub fn cells(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words)
    }

    /// Moves cells to what `target` makes of them. If the power fails, nearly none, some, nearly
    /// all or all of the bits get there.
    fn change(
        &mut self,
        start: usize,
        length: usize,
        target: impl Fn(usize, u8) -> u8,
    ) -> Result<(), FlashFault> {
        let left = self.power.0.fetch_sub(1, SeqCst);
        let chance = [0.002, 0.5, 0.98, 1.0][self.seed as usize % 4];
        let mut random = StdRng::seed_from_u64(self.seed);
        for (at, cell) in self.cells()[start..start + length].iter_mut().enumerate() {
            let moved = match left {
                1.. => 0xff,
                0 => (0..8).fold(0, |bits, _| bits << 1 | u8::from(random.random_bool(chance))),
                _ => 0,
            };
            *cell ^= (*cell ^ target(at, *cell)) & moved;
        }
        if left > 0 { Ok(()) } else { Err(FlashFault) }
    }
}

impl Slot for NorFlash {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    fn erase(&mut self, sector: u8) -> Result<(), FlashFault> {
        let (start, worn) = (usize::from(sector) * SECTOR, self.worn);
        self.change(start, SECTOR, |at, _| if Some(start + at) == worn { 0 } else { ERASED })
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFault> {
        let is_fresh = self.bytes()[offset..][..bytes.len()].iter().all(|&cell| cell == ERASED);
        assert!(is_fresh, "cells at {offset} are written twice without an erase");
        self.change(offset, bytes.len(), |at, cell| cell & bytes[at])
    }
}
