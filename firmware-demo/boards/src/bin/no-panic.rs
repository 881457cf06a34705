//! Links only if loading, events, evaluation and the link's decoder cannot panic: its panic handler
//! calls a function that does not exist. It is never run. Every input is hidden from the compiler.
#![no_std]
#![no_main]

use core::hint::black_box;
use offblock_airport::desk::{Departures, Desk};
use offblock_airport::link::package::{self, Record};
use offblock_airport::link::{self, Broadcast, Receiver, Request};
use offblock_airport::{Code, Event, FlightId, Forecaster, Kiosk, Model, State};

/// A value of which the compiler knows nothing.
fn any<T>() -> T {
    loop {
        if let Some(value) = black_box(None) {
            return value;
        }
    }
}

fn rows() -> Option<()> {
    let model = black_box(Model::load(any())).ok()?;
    let _ = black_box(model.evaluate(any(), any(), any()));
    let _ = black_box(model.evaluate_batch(any(), any(), any()));
    black_box(model.self_test(any())).ok()
}

fn forecaster() -> Option<()> {
    let forecaster = black_box(Forecaster::load(any())).ok()?;
    let mut state = black_box(State::new(any(), any(), any()))?;
    state.restore(any());
    let _ = black_box(forecaster.tell(&mut state, any(), any()));
    let _ = black_box(forecaster.gate(&state, any(), any()));
    let _ = black_box(forecaster.main_reason(&state, any(), any()));
    let _ = black_box(forecaster.arrival_delay(&state, any(), any()));
    let _ = black_box(forecaster.levels(&state, any(), any()));
    black_box(forecaster.network(&state, any())).ok().map(drop)
}

fn kiosk() -> Option<()> {
    let mut kiosk = black_box(Kiosk::new(any(), any())).ok()?;
    kiosk.push(any());
    let flight = FlightId::new(any(), any(), any(), any(), any())?;
    let _ = black_box((kiosk.flight(&flight), kiosk.reason(&flight)));
    let _ = black_box(kiosk.airport(Code::new(any::<&[u8]>())?));
    kiosk.clear();
    black_box(Some(&kiosk)).map(drop)
}

fn display() -> Option<()> {
    let (desk, receiver) = (any::<&mut Desk>(), any::<&mut Receiver>());
    let _ = black_box(desk.load(package::files(Record::read(any())?.1), any()));
    black_box(receiver.push(any()));
    black_box(receiver.packet::<Broadcast>());
    link::tell(desk, receiver.packet::<Request>()?.body)?;
    desk.apply(any::<&Event>());
    black_box((desk.page(any()), desk.forecast(any())));
    black_box(desk.departures(any(), any::<&mut Departures>(), |gate| _ = black_box(gate)));
    Some(())
}

/// The control: an index that may be out of bounds.
fn index() -> Option<()> {
    black_box(any::<&[Option<()>]>()[any::<usize>()])
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    let parts: &[fn() -> Option<()>] = if cfg!(feature = "no-panic-control") {
        &[index]
    } else {
        &[rows, forecaster, kiosk, display]
    };
    black_box(parts);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn a_panic_can_be_reached() -> !;
    }
    a_panic_can_be_reached()
}
