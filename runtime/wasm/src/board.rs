//! A departures board's display: the firmware's [`Desk`], fed with the bytes that `offblock board`
//! broadcasts. `now` is in seconds since some moment.

use crate::exchange::{code, load, memory, read, say};
use crate::json::Json;
use offblock_airport::Code;
use offblock_airport::desk::{Departures, Desk, Screen, Unfit, View};
use offblock_airport::link::{self, Broadcast, Heartbeat, Packet, Receiver, Request, package};

#[derive(Default)]
struct Board {
    desk: Desk<'static>,
    departures: Departures,
    receiver: Receiver,
    heartbeat: Heartbeat,
    /// What the feed says to show, once a snapshot is whole.
    told: Option<View>,
}

impl Board {
    /// Has the desk show what the page asks for, and says whether the feed is silent.
    fn look(
        &mut self,
        now: u32,
        screen: Screen,
        airport: u32,
        flight: Option<(Code, u16)>,
    ) -> bool {
        // Showing would end a snapshot that is still on its way.
        if self.told.is_some() {
            self.desk.show(View { screen, airport: code(airport), flight });
        }
        self.heartbeat.is_silent(now)
    }
}

/// The inbox has a package of models.
#[unsafe(no_mangle)]
extern "C" fn board_load() -> Option<&'static mut Board> {
    load(|models| {
        let mut board = Board::default();
        let words = match board.desk.load(package::files(models), [&mut [], &mut []]) {
            Err(Unfit::Memory { needed, .. }) => needed / 4,
            other => other.map(|()| 0)?,
        };
        board.desk.load(package::files(models), [memory(words)?, &mut []])?;
        Ok((board, object! {}))
    })
}

/// Takes the feed's next bytes from the inbox. False if some cannot be decoded.
#[unsafe(no_mangle)]
extern "C" fn board_hear(board: &mut Board, now: u32) -> bool {
    let Board { desk, receiver, heartbeat, told, .. } = board;
    let mut hear = |byte| {
        if !receiver.push(byte) {
            return Some(());
        }
        match receiver.packet()? {
            Packet { body: Broadcast::Pulse(age), .. } => heartbeat.beat(now.wrapping_sub(age)),
            Packet { body: Broadcast::Request(request), .. } => {
                match request {
                    // Until the next pulse, what the desk knows is older than the feed.
                    Request::Clear => (*told, *heartbeat) = (None, Heartbeat::default()),
                    Request::Show(view) => *told = Some(view),
                    _ => {}
                }
                link::tell(desk, request)?;
            }
        }
        Some(())
    };
    read(|bytes| bytes.iter().try_for_each(|&byte| hear(byte))).is_some()
}

/// Says what the feed says to show.
#[unsafe(no_mangle)]
extern "C" fn board_told(board: &mut Board) {
    say(board.told.map(|View { screen, airport, flight }| {
        let flight = flight.map(|(carrier, number)| object! { carrier: carrier, number: number });
        let screen = match screen {
            Screen::Gate => "gate",
            Screen::Tower => "tower",
            Screen::Outlook => "outlook",
        };
        object! { screen: screen, airport: airport, flight: flight }
    }));
}

#[unsafe(no_mangle)]
extern "C" fn board_departures(board: &mut Board, now: u32, airport: u32) {
    let (is_silent, mut rows) = (board.look(now, Screen::Gate, airport, None), Vec::new());
    let page = board.desk.departures(is_silent, &mut board.departures, |gate| rows.push(gate));
    say(object! { page: page, rows: Json::list(rows) });
}

/// Without a carrier, it is the next departure's.
#[unsafe(no_mangle)]
extern "C" fn board_gate(board: &mut Board, now: u32, airport: u32, carrier: u32, number: u16) {
    let flight = (carrier != 0).then(|| (code(carrier), number));
    let is_silent = board.look(now, Screen::Gate, airport, flight);
    say(board.desk.page(is_silent));
}

#[unsafe(no_mangle)]
extern "C" fn board_tower(board: &mut Board, now: u32, airport: u32) {
    let [hours, days] = [Screen::Tower, Screen::Outlook].map(|screen| {
        let is_silent = board.look(now, screen, airport, None);
        board.desk.page(is_silent)
    });
    say(object! { hours: hours, days: days });
}
