//! Keeps the panel off until it holds a frame. Its memory is random at power-on, and `mipidsi`
//! switches it on during initialisation.

use mipidsi::dcs::{DcsCommand, SetDisplayOn};
use mipidsi::interface::{Interface, InterfaceKind};

/// A panel interface that withholds the display-on command until [`Self::switch_on`].
pub struct DeferredDisplayOn<Inner> {
    inner: Inner,
    is_on: bool,
}

impl<Inner: Interface> DeferredDisplayOn<Inner> {
    /// Wraps the interface of a panel that is off.
    pub fn new(inner: Inner) -> Self {
        Self { inner, is_on: false }
    }

    /// Switches the panel on, unless it is on already.
    pub fn switch_on(&mut self) -> Result<(), Inner::Error> {
        if core::mem::replace(&mut self.is_on, true) {
            return Ok(());
        }
        self.inner.send_command(SetDisplayOn.instruction(), &[])
    }
}

impl<Inner: Interface> Interface for DeferredDisplayOn<Inner> {
    type Word = Inner::Word;
    type Error = Inner::Error;
    const KIND: InterfaceKind = Inner::KIND;

    fn send_command(&mut self, command: u8, arguments: &[u8]) -> Result<(), Self::Error> {
        if command == SetDisplayOn.instruction() {
            return Ok(());
        }
        self.inner.send_command(command, arguments)
    }

    fn send_pixels<const N: usize>(
        &mut self,
        pixels: impl IntoIterator<Item = [Self::Word; N]>,
    ) -> Result<(), Self::Error> {
        self.inner.send_pixels(pixels)
    }

    fn send_repeated_pixel<const N: usize>(
        &mut self,
        pixel: [Self::Word; N],
        count: u32,
    ) -> Result<(), Self::Error> {
        self.inner.send_repeated_pixel(pixel, count)
    }
}
