//! A packet on the wire: its `postcard` encoding and that encoding's CRC-32, stuffed by COBS so
//! that it has no zero, between two zeros. Noise spoils one frame, and the next zero ends it.

use super::{PAYLOAD, Packet};
use cobs::{DecodeResult, DecoderState};
use serde::{Deserialize, Serialize};

/// The longest packet, with its checksum.
const PLAIN: usize = PAYLOAD + 28;
const STUFFED: usize = cobs::max_encoding_length(PLAIN);

static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

/// The bytes to send for one packet. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Frame(heapless::Vec<u8, { STUFFED + 2 }>);

impl Frame {
    /// `None` if the packet's data is longer than [`PAYLOAD`] allows.
    pub fn new(packet: &Packet<impl Serialize>) -> Option<Self> {
        let mut plain = [0; PLAIN];
        let length = postcard::to_slice(packet, &mut plain).ok()?.len();
        let (encoding, checksum) = plain.get_mut(..length + 4)?.split_last_chunk_mut()?;
        *checksum = CRC.checksum(encoding).to_le_bytes();
        let mut bytes = heapless::Vec::from_array([0; STUFFED + 2]);
        let stuffed = cobs::try_encode(plain.get(..length + 4)?, bytes.get_mut(1..)?).ok()?;
        // After a last run of 254 bytes the encoder leaves a one past its end.
        bytes.truncate(stuffed + 1);
        bytes.push(0).ok()?;
        Some(Self(bytes))
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Gathers received bytes into packets.
pub struct Receiver {
    decoder: DecoderState,
    bytes: heapless::Vec<u8, PLAIN>,
    whole: bool,
}

impl Default for Receiver {
    fn default() -> Self {
        Self { decoder: DecoderState::Idle, bytes: heapless::Vec::new(), whole: false }
    }
}

impl Receiver {
    /// Takes a byte, and says whether it ended a frame whose checksum is right.
    pub fn push(&mut self, byte: u8) -> bool {
        if core::mem::take(&mut self.whole) {
            self.bytes.clear();
        }
        match self.decoder.feed(byte) {
            Ok(DecodeResult::NoData | DecodeResult::DataStart) => {}
            // A frame that is cut short here fails its checksum.
            Ok(DecodeResult::DataContinue(byte)) => _ = self.bytes.push(byte),
            Ok(DecodeResult::DataComplete) => {
                let length = self.checked_length();
                self.whole = length.is_some();
                self.bytes.truncate(length.unwrap_or_default());
            }
            Err(_) => self.bytes.clear(),
        }
        self.whole
    }

    fn checked_length(&self) -> Option<usize> {
        let (encoding, checksum) = self.bytes.split_last_chunk()?;
        let right = !encoding.is_empty() && CRC.checksum(encoding).to_le_bytes() == *checksum;
        right.then_some(encoding.len())
    }

    /// The packet that the last byte ended, if its message is one that this version knows.
    pub fn packet<'a, Body: Deserialize<'a>>(&'a self) -> Option<Packet<Body>> {
        postcard::from_bytes(&self.bytes).ok().filter(|_| self.whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Request;

    fn packets(bytes: &[u8]) -> usize {
        let mut receiver = Receiver::default();
        bytes.iter().filter(|&&byte| receiver.push(byte)).count()
    }

    #[test]
    fn a_frame_has_exactly_these_bytes() {
        // The checksum is zlib's of 07 00 07 02.
        let frame = Frame::new(&Packet { session: 7, sequence: 0, body: Request::Erase(2) });
        assert_eq!(frame.unwrap().bytes(), [0, 2, 7, 7, 7, 2, 0x4e, 0x10, 0xdc, 0x1d, 0]);
    }

    #[test]
    fn the_longest_packet_arrives_whole_after_noise() {
        let body = Request::Write(u32::MAX, &[0xff; PAYLOAD]);
        let packet = Packet { session: u32::MAX, sequence: u32::MAX, body };
        let (frame, mut receiver) = (Frame::new(&packet).unwrap(), Receiver::default());
        let line = [0x55; 2000].iter().chain(frame.bytes());
        assert_eq!(line.filter(|&&byte| receiver.push(byte)).count(), 1);
        assert_eq!(receiver.packet(), Some(packet));
    }

    #[test]
    fn a_frame_of_any_length_ends_with_its_own_zero() {
        for length in 0..=PAYLOAD {
            let body = Request::Write(1, &[0xa5; PAYLOAD][..length]);
            let frame = Frame::new(&Packet { session: 1, sequence: 1, body }).unwrap();
            assert_eq!((frame.bytes().last(), packets(frame.bytes())), (Some(&0), 1), "{length}");
        }
    }

    #[test]
    fn no_flipped_bit_passes() {
        let body = Request::Events(&[0, 1, 2, 0, 0, 255]);
        let frame = Frame::new(&Packet { session: 300, sequence: 2, body }).unwrap();
        assert_eq!(packets(frame.bytes()), 1);
        for bit in 0..frame.bytes().len() * 8 {
            let mut spoilt = frame.clone();
            spoilt.0[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(packets(spoilt.bytes()), 0, "bit {bit}");
        }
    }
}
