//! The server of the departures board. It hands browsers the page in `trainer/board`, the models
//! and the firmware's feed; the page makes the forecasts.

mod connection;
mod hub;
mod server;
mod site;

pub use hub::Hub;
pub use server::{Limits, Server};
pub use site::Site;
