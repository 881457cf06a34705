//! The least Cortex-M4 firmware that loads a model, tests it and evaluates a row, with the
//! operators that its features name. `./x test` weighs it against the same without the runtime.
#![no_std]
#![no_main]

use core::hint::black_box;
use offblock_runtime::{Error, Model, operators};

const SET: u32 = if cfg!(feature = "footprint-all") { operators::ALL } else { operators::FOREST };

fn forecast() -> Result<(), Error> {
    let model = Model::load_only::<SET>(black_box(&[]))?;
    model.self_test(black_box(&mut []))?;
    model.evaluate(black_box(&[]), black_box(&mut []), black_box(&mut []))
}

#[cortex_m_rt::entry]
fn main() -> ! {
    loop {
        if cfg!(feature = "footprint-forest") {
            let _ = black_box(forecast());
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
