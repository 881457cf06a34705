//! The application of a display: it answers the link, keeps the airport's state, draws the
//! screens and installs signed models. A board supplies a [`Board`] and two [`Slot`]s to [`run`].
#![no_std]

macro_rules! log {
    ($level:ident, $format:literal $(, $value:expr)*) => {{
        #[cfg(feature = "defmt")]
        defmt::$level!($format $(, $value)*);
        #[cfg(not(feature = "defmt"))]
        let _ = ($(&$value,)*);
    }};
}

mod application;
mod font;
mod port;
mod screens;
mod slot;
mod strip;

pub use application::{Board, run};
pub use screens::{draw, draw_startup};
pub use slot::{FlashFault, Slot};
pub use strip::Strip;
