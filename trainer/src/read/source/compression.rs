//! Decompresses gzip and bzip2 streams, within the limit on decompressed size.

use super::signature::Codec;
use crate::read::limits::{self, Account, Watched};
use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

type Input<'a> = BufReader<Box<dyn Read + 'a>>;

/// The decoder of one member of a stream.
enum Member<'a> {
    Gzip(Box<GzDecoder<Input<'a>>>),
    Bzip2(BzDecoder<Input<'a>>),
}

impl<'a> Member<'a> {
    fn new(codec: Codec, input: Input<'a>) -> Self {
        match codec {
            Codec::Gzip => Self::Gzip(Box::new(GzDecoder::new(input))),
            Codec::Bzip2 => Self::Bzip2(BzDecoder::new(input)),
        }
    }
}

/// Decodes concatenated members. Unlike the libraries' own multi-member decoders, it accepts the
/// zero padding that block devices and `tar` add.
struct Decoder<'a> {
    codec: Codec,
    /// `None` at the end of the stream.
    member: Option<Member<'a>>,
}

/// Consumes zero bytes, and returns whether any other byte follows.
fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = input.fill_buf()?;
        let zero_count = buffer.iter().take_while(|&&byte| byte == 0).count();
        if zero_count == 0 {
            return Ok(!buffer.is_empty());
        }
        input.consume(zero_count);
    }
}

impl Decoder<'_> {
    fn describe_error(&self, error: io::Error) -> io::Error {
        if error.kind() == limits::ERROR_KIND {
            return error;
        }
        let name = match self.codec {
            Codec::Gzip => "gzip",
            Codec::Bzip2 => "bzip2",
        };
        io::Error::other(format!("the {name} file is damaged or cut short: {error}"))
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = match &mut self.member {
                Some(Member::Gzip(decoder)) => decoder.read(buffer),
                Some(Member::Bzip2(decoder)) => decoder.read(buffer),
                None => Ok(0),
            };
            let length = result.map_err(|error| self.describe_error(error))?;
            let mut input = match self.member.take_if(|_| length == 0 && !buffer.is_empty()) {
                Some(Member::Gzip(decoder)) => decoder.into_inner(),
                Some(Member::Bzip2(decoder)) => decoder.into_inner(),
                None => return Ok(length),
            };
            self.member = skip_padding(&mut input)?.then(|| Member::new(self.codec, input));
        }
    }
}

/// Decompresses `bytes`, and charges the output to `account`. The ratio is also checked against the
/// input consumed so far, which refuses a large decompression bomb near its start.
pub fn decompress<'a>(
    codec: Codec,
    bytes: impl Read + 'a,
    account: &'a Account,
) -> Box<dyn Read + 'a> {
    let input_length = Rc::new(Cell::new(0));
    let input_counter = input_length.clone();
    let input: Box<dyn Read> = Box::new(Watched(bytes, move |bytes: &[u8]| {
        input_counter.update(|length| length + bytes.len() as u64);
        Ok(())
    }));
    let member = Some(Member::new(codec, BufReader::with_capacity(1 << 15, input)));
    let mut output_length = 0;
    Box::new(Watched(Decoder { codec, member }, move |bytes: &[u8]| {
        output_length += bytes.len() as u64;
        limits::check_growth(input_length.get(), output_length)?;
        account.charge(bytes.len() as u64)
    }))
}
