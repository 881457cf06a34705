//! The display's main loop: boot from the newest slot that works, answer requests, and redraw.

use crate::port::{Message, Port, message};
use crate::slot::{self, Slot};
use crate::{Strip, draw, draw_startup};
use core::ops::ControlFlow;
use embedded_graphics::prelude::IntoStorage;
use offblock_airport::desk::page::Page;
use offblock_airport::desk::{Desk, Unfit};
use offblock_airport::link::package::{self, Record};
use offblock_airport::link::{self, Heartbeat, PAYLOAD, PROTOCOL, Reply, Request, Status, WIDTH};

/// Seconds between redraws, at least, so that a fast replay is not spent on drawing.
const REDRAW: u32 = 2;

/// What the application needs of its hardware, beside the slots.
pub trait Board {
    /// The next byte from the host. Bytes must be buffered, a frame or more, while it draws.
    fn receive(&mut self) -> Option<u8>;
    /// Sends bytes to the host.
    fn send(&mut self, bytes: &[u8]);
    /// Seconds since some moment. They may wrap.
    fn seconds(&self) -> u32;
    /// Puts a strip on the panel. Strips come in whole frames, from the top.
    fn draw(&mut self, strip: &Strip);
    /// Tells the watchdog that all is well. An erase, a signature check or the models'
    /// self-tests may pass before the next call.
    fn feed_watchdog(&mut self);
    /// Sleeps until a byte comes, or for a second at most. A break ends [`run`].
    fn rest(&mut self) -> ControlFlow<()>;
    /// Bytes of stack that have never been used.
    fn free_stack(&self) -> u32;
}

/// Runs a display. `key` signs its updates, and `banks` is the RAM for its models.
pub fn run(
    board: &mut impl Board,
    slots: &mut [impl Slot; 2],
    key: &[u8; 32],
    mut banks: [&mut [u32]; 2],
) {
    show_startup_screen(board);
    let mut port = Port::default();
    loop {
        let records = slots.each_ref().map(|slot| Some(Record::read(slot.bytes())?.0));
        let newest = usize::from(records[1] > records[0]);
        let mut fault = Message::new();
        let mut slot_indices = [newest, 1 - newest].into_iter();
        // Each slot is loaded at most once. If neither is usable, it serves without models.
        let (spare, length) = loop {
            let slot_index = slot_indices.next();
            let [first, second] = &mut *slots;
            let (current, spare) =
                if slot_index == Some(1) { (second, first) } else { (first, second) };
            let mut desk = Desk::default();
            if let Some(index) = slot_index {
                board.feed_watchdog();
                match load(current, &mut banks, &mut desk) {
                    Some(Ok(())) => {}
                    Some(Err(unfit)) if fault.is_empty() => {
                        fault = message(unfit);
                        log!(error, "slot {=usize} cannot be used: {=str}", index, fault.as_str());
                        continue;
                    }
                    Some(Err(_)) | None => continue,
                }
            }
            let (models, free) = (desk.models().count(), desk.free_memory());
            log!(info, "started with {=usize} model(s) and {=usize} bytes to spare", models, free);
            let Some(length) = serve(board, &mut port, &mut desk, &fault, spare) else { return };
            break (spare, length);
        };

        // The new models' self-tests take the old ones' memory, so the state is lost either way.
        let generation = records[newest].map_or(0, |record| record.generation).saturating_add(1);
        let outcome = slot::verify(spare, length, key).and_then(|()| {
            board.feed_watchdog();
            let banks = banks.each_mut().map(|bank| &mut **bank);
            slot::commit(spare, Record { generation, length }, banks)
        });
        port.confirm(board, outcome);
        port.close();
    }
}

/// Fills the panel before the models' self-tests, which may take seconds.
#[inline(never)]
fn show_startup_screen(board: &mut impl Board) {
    let mut strip = Strip::default();
    for strip_index in 0..Strip::COUNT {
        draw_startup(strip_index, &mut strip);
        board.draw(&strip);
    }
}

/// Gives `desk` the models of a slot, if that has a record.
// This and the other steps of `run` are not inlined, so that they take turns on the stack.
#[inline(never)]
fn load<'a>(
    slot: &'a impl Slot,
    banks: &'a mut [&mut [u32]; 2],
    desk: &mut Desk<'a>,
) -> Option<Result<(), Unfit>> {
    let (_, package) = Record::read(slot.bytes())?;
    Some(desk.load(package::files(package), banks.each_mut().map(|bank| &mut **bank)))
}

/// Serves until the host says that a package lies in `spare`, and returns its length.
#[inline(never)]
fn serve(
    board: &mut impl Board,
    port: &mut Port,
    desk: &mut Desk,
    fault: &str,
    spare: &mut impl Slot,
) -> Option<u32> {
    let (strip, mut runs) = (&mut Strip::default(), heapless::Vec::new());
    let (mut heartbeat, mut drawn) = (Heartbeat::default(), None::<(u32, Page)>);
    loop {
        board.feed_watchdog();
        let now = board.seconds();
        let page = desk.page(heartbeat.is_silent(now));
        if drawn.as_ref().is_none_or(|(at, old)| *old != page && now.wrapping_sub(*at) >= REDRAW) {
            for number in 0..Strip::COUNT {
                draw(&page, number, strip);
                board.draw(strip);
            }
            drawn = Some((now, page.clone()));
        }

        let Some(request) = port.request(board) else {
            board.rest().continue_value()?;
            continue;
        };
        let outcome = match request {
            Request::Hello => {
                let status = status(desk, fault, board.free_stack());
                port.reply(board, Reply::Status(status));
                continue;
            }
            Request::Forecast(flight) => {
                port.reply(board, Reply::Forecast(desk.forecast(&flight)));
                continue;
            }
            Request::Pixels(first) => {
                pixels(&page, first as usize, strip, &mut runs);
                port.reply(board, Reply::Pixels(&runs));
                continue;
            }
            Request::Clear | Request::Restore(_) | Request::Show(_) | Request::Events(_) => {
                heartbeat.beat(now);
                let outcome = link::tell(desk, request);
                if let Request::Show(view) = request {
                    log!(info, "showing the {} screen", view.screen);
                }
                port.confirm(board, outcome.ok_or("its firmware is too old for these events"));
                continue;
            }
            Request::Erase(sector) => slot::erase(spare, sector),
            Request::Write(offset, bytes) => slot::write(spare, offset, bytes),
            Request::Commit(length) => return Some(length),
        };
        port.confirm(board, outcome);
    }
}

fn status<'a>(desk: &Desk, fault: &'a str, free_stack: u32) -> Status<'a> {
    Status {
        protocol: PROTOCOL,
        models: desk.models().map(|(checksum, _)| checksum).collect(),
        fault,
        model_age_days: desk.model_age().map(|age| age.0 / offblock_airport::Minutes::DAY.0),
        recent_error: desk.recent_error(),
        dropped: desk.dropped(),
        free_memory: desk.free_memory() as u32,
        free_stack,
    }
}

/// The runs of pixels from the `first`, as far as its strip or the reply reaches.
fn pixels(page: &Page, first: usize, strip: &mut Strip, runs: &mut heapless::Vec<u8, PAYLOAD>) {
    const PIXELS: usize = WIDTH * Strip::ROWS;
    draw(page, (first / PIXELS).min(Strip::COUNT), strip);
    runs.clear();
    let pixels = strip.pixels().get(first % PIXELS..).unwrap_or_default();
    for run in pixels.chunk_by(PartialEq::eq).flat_map(|run| run.chunks(u8::MAX.into())) {
        let [low, high] = run[0].into_storage().to_le_bytes();
        if runs.extend_from_slice(&[run.len() as u8, low, high]).is_err() {
            break;
        }
    }
}
