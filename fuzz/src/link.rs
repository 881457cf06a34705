//! The link's decoder. The bytes come as noise on the line, and then as a packet whose checksum is
//! right; they are also read as a slot of flash and as a package.

use crate::{Target, encoded};
use offblock_airport::desk::{Piece, View};
use offblock_airport::link::package::{self, LINE, Record};
use offblock_airport::link::{
    Broadcast, Frame, PAYLOAD, Packet, Receiver, Reply, Request, Status, items,
};
use offblock_airport::{Event, FlightId, GateForecast, Minutes, News, Time, Weather};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};

pub const TARGET: Target = Target { name: "link", check, samples, words: None };

/// Bytes that are their own encoding.
struct Raw<'a>(&'a [u8]);

impl Serialize for Raw<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

/// Whatever came before, the frame's last byte must end a packet.
fn receive(receiver: &mut Receiver, frame: &Frame) {
    assert_eq!(frame.bytes().iter().map(|&byte| receiver.push(byte)).last(), Some(true));
}

/// Whether the bytes start with such a value. If so, it is encoded in no more bytes than that.
fn decodes<'a, T: Deserialize<'a> + Serialize>(bytes: &'a [u8]) -> bool {
    let values = items::<T>(bytes).map_while(Result::ok);
    let length: usize = values.map(|value| encoded(&value).len()).sum();
    assert!(length <= bytes.len());
    length > 0
}

/// Whether the receiver holds such a message. If so, it can be sent on.
fn holds<'a, Body: Deserialize<'a> + Serialize>(receiver: &'a Receiver) -> bool {
    let Some(packet) = receiver.packet::<Body>() else { return false };
    let (frame, mut again) = (Frame::new(&packet).expect("it fitted"), Receiver::default());
    receive(&mut again, &frame);
    let numbers = again.packet::<()>().map(|it| (it.session, it.sequence));
    assert_eq!(numbers, Some((packet.session, packet.sequence)));
    true
}

fn has_message(receiver: &Receiver) -> bool {
    if let Some(Request::Events(list) | Request::Restore(list)) =
        receiver.packet().map(|packet| packet.body)
    {
        let _ = decodes::<Event>(list) | decodes::<Piece>(list);
    }
    holds::<Request>(receiver) | holds::<Reply>(receiver) | holds::<Broadcast>(receiver)
}

fn check(bytes: &[u8]) -> bool {
    let (mut receiver, mut is_accepted) = (Receiver::default(), false);
    for &byte in bytes {
        let is_whole = receiver.push(byte);
        assert!(is_whole || receiver.packet::<()>().is_none());
        is_accepted |= is_whole && has_message(&receiver);
    }
    match Frame::new(&Packet { session: 300, sequence: 1, body: Raw(bytes) }) {
        Some(frame) => {
            receive(&mut receiver, &frame);
            is_accepted |= has_message(&receiver);
        }
        None => assert!(bytes.len() > PAYLOAD),
    }
    let package = Record::read(bytes).map_or(bytes, |(_, package)| package);
    let length: usize = package::files(package).flatten().map(<[u8]>::len).sum();
    assert!(length <= package.len());
    is_accepted || length > 0
}

fn samples() -> Vec<Vec<u8>> {
    let (at, data) = (Time(23_111_910), &[0xa5; PAYLOAD]);
    let flight = FlightId::new("B6", 1407, "JFK", "IAD", at).unwrap();
    let news = [News::Estimated(flight, at), News::Weather(flight.origin, Weather::MISSING)];
    let events = &encoded(&news.map(|news| Event { at, news }));
    let pieces = &encoded(&[Piece::Issue(7, Some(3), true), Piece::Output(7, 0, 1.5)]);
    let view = View { flight: Some((flight.carrier, 1407)), ..View::default() };
    let requests = [
        Request::Hello,
        Request::Restore(pieces),
        Request::Show(view),
        Request::Events(events),
        Request::Forecast(flight),
        Request::Write(64, data),
    ];
    let status = Status {
        protocol: 1,
        models: [7, 8].into(),
        fault: "none",
        model_age_days: Some(40),
        recent_error: None,
        dropped: 0,
        free_memory: 4000,
        free_stack: 900,
    };
    let forecast = GateForecast::new([-5.0, 0.0, 20.0, 0.2, 3.0], Minutes::HOUR);
    let replies = [Reply::Status(status), Reply::Forecast(Some(forecast)), Reply::Refused("no")];
    let mut samples = Vec::from_iter(requests.iter().map(encoded));
    samples.extend(replies.iter().map(encoded));
    samples.push(encoded(&Broadcast::Request(Request::Events(events))));

    let frames =
        requests.map(|body| Frame::new(&Packet { session: 7, sequence: 2, body }).unwrap());
    samples.push(frames.iter().flat_map(Frame::bytes).copied().collect());
    let mut slot = Record { generation: 1, length: 3 * LINE as u32 }.to_bytes().to_vec();
    slot.resize(4 * LINE, 0);
    for line in slot.chunks_mut(LINE).skip(2) {
        line[..16].copy_from_slice(b"OBM\0\x01\0\0\0\0\0\0\0\x30\0\0\0");
    }
    samples.push(slot);
    samples
}
