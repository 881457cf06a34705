//! The host's end of a display: the link, the feed, signed updates and flash images.

mod feeder;
pub mod image;
mod json_lines;
mod link;
pub mod live;
mod models;
mod outlet;
mod picture;
pub mod replay;
mod serial;
pub mod signing;
mod view;
pub mod watchdog;

pub use feeder::Feeder;
pub use link::{Health, Link, Lost, Wire};
pub use models::Models;
pub use outlet::Outlet;
pub use picture::Picture;
pub use serial::Serial;
pub use view::Choice;
