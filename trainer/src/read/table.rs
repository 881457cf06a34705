//! A table as a header and rows of text cells. For text, finds the separator, and the header under
//! any titles.

use super::cell::{number, trim};
use super::spelling::Spelling;
use super::{Unit, limits};
use anyhow::{Result, anyhow, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Cursor, Read};

/// How much of a file is searched for its header.
const HEAD_BYTES: u64 = 1 << 18;
const HEAD_ROWS: usize = 50;

/// Says how much a row, with the given one under it, looks like the header: zero for not at all.
pub type Likeness<'a> = &'a dyn Fn(&[String], &[String]) -> usize;

/// How a column's cells will be parsed.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "formats"), allow(dead_code, reason = "only typed formats read it"))]
pub enum Role {
    /// As a number of `unit`. `is_explicit` if the recipe gives that unit.
    Duration {
        unit: Unit,
        is_explicit: bool,
    },
    /// As a date, a time of day, or both.
    Time,
    Other,
}

/// Gives a table's rows one by one.
pub trait Records {
    /// Fills `record` with the next row and returns its line, or `None` at the end.
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>>;

    /// Allows all other columns to be left empty.
    fn need_only(&mut self, _columns: &[usize]) {}

    /// Lets a format with typed cells write those of a column as its `role` expects them.
    fn set_role(&mut self, _column: usize, _role: Role) {}

    /// The unnamed column that holds dates, as a pandas `DatetimeIndex` does.
    fn get_time_index(&self) -> Option<usize> {
        None
    }

    /// Whether an empty line was skipped before `record`, the row that was read last.
    fn follows_empty_line(&self, _record: &ByteRecord) -> bool {
        false
    }
}

/// The rows under a header.
pub struct Table<'a> {
    /// The rows above the header, each with its cells joined by commas.
    pub titles: Vec<String>,
    pub header: Vec<String>,
    pub delimiter: u8,
    pub records: Box<dyn Records + 'a>,
}

/// What a file holds.
pub enum Contents<'a> {
    Text(Text<'a>),
    Table(Table<'a>),
}

/// A stream whose start can be looked at.
pub struct Text<'a> {
    pub head: Vec<u8>,
    /// All of it, from the start.
    pub bytes: Box<dyn Read + 'a>,
}

/// The first `length` bytes, or all if there are fewer.
pub fn head(bytes: impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(length).read_to_end(&mut head)?;
    Ok(head)
}

impl<'a> Text<'a> {
    pub fn new(mut bytes: impl Read + 'a) -> io::Result<Self> {
        let head = head(&mut bytes, HEAD_BYTES)?;
        Ok(Self { bytes: Box::new(Cursor::new(head.clone()).chain(bytes)), head })
    }

    /// The same text in UTF-8.
    pub fn decoded(self) -> io::Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&self.head, false);
        let guess = detector.guess(None, Utf8Detection::Allow);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(guess).filter(|&guess| guess != encoding_rs::UTF_8));
        Self::new(decoder.bom_override(true).strip_bom(true).build(self.bytes))
    }
}

pub fn cells(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|cell| String::from_utf8_lossy(trim(cell)).into_owned()).collect()
}

#[inline]
pub fn is_blank(record: &ByteRecord) -> bool {
    record.iter().all(|cell| trim(cell).is_empty())
}

/// Turns the full-width letters and digits of Chinese and Japanese keyboards into plain ones.
#[cold]
pub fn narrow(record: &mut ByteRecord) {
    let plain = |wide: char| match wide {
        '！'..='～' => char::from((u32::from(wide) - 0xfee0) as u8),
        '\u{3000}' => ' ',
        other => other,
    };
    let text = |cell| String::from_utf8_lossy(cell).chars().map(plain).collect::<String>();
    *record = record.iter().map(text).collect();
}

/// The header in `head`, if cells are separated by `delimiter`: its score, the count of rows
/// up to it, and its cells.
fn find_header(
    head: &[u8],
    delimiter: u8,
    likeness: Likeness,
) -> Option<(usize, u64, Vec<String>)> {
    let (mut records, mut record) = (Separated::new(head, head, delimiter), ByteRecord::new());
    let mut rows = Vec::new();
    while let (..HEAD_ROWS, Ok(Some(_))) = (rows.len(), records.next(&mut record)) {
        if !is_blank(&record) {
            rows.push((records.reader.position().record(), cells(&record)));
        }
    }
    let under = |place: usize| rows.get(place + 1).map_or(&[][..], |(_, row)| row);
    let scores: Vec<_> = (0..rows.len()).map(|it| likeness(&rows[it].1, under(it))).collect();
    // A title may share a few words with the header; a later header is one of another table.
    let best = *scores.iter().max()?;
    let place = scores.iter().position(|score| score * 2 > best)?;
    // Titles are passed over, but never data: numbers alone, as many as the header has names.
    let is_number = |cell: &String| number(cell.as_bytes(), &Spelling::default()).is_some();
    if rows[..place]
        .iter()
        .any(|(_, it)| it.len() == rows[place].1.len() && it.iter().all(is_number))
    {
        return None;
    }
    let score = scores[place] * 2 + usize::from(under(place).len() == rows[place].1.len());
    let (count, header) = rows.swap_remove(place);
    Some((score, count, header))
}

impl<'a> Contents<'a> {
    /// The table, or the text back if it has no header.
    pub fn into_table(self, likeness: Likeness) -> Result<Result<Table<'a>, Text<'a>>> {
        let text = match self {
            Self::Table(table) => return Ok(Ok(table)),
            Self::Text(text) => text,
        };
        let tried =
            b"|\t;,".iter().filter_map(|&it| Some((find_header(&text.head, it, likeness)?, it)));
        let Some(((_, count, header), delimiter)) = tried.max_by_key(|((score, ..), _)| *score)
        else {
            return Ok(Err(text));
        };
        let mut records = Box::new(Separated::new(text.bytes, &text.head, delimiter));
        let mut titles = Vec::new();
        for _ in 0..count {
            let mut record = ByteRecord::new();
            records.next(&mut record)?;
            titles.extend((!is_blank(&record)).then(|| cells(&record).join(",")));
        }
        titles.pop();
        Ok(Ok(Table { titles, header, delimiter, records }))
    }
}

impl Text<'_> {
    /// The first line, or the error that this is no text at all.
    pub fn first_line(&self) -> Result<String> {
        ensure!(
            !self.head.contains(&0),
            "this is not a kind of file that offblock reads; \
             save it as CSV (plain, gzip, bzip2, zip or tar), xlsx or Parquet"
        );
        let line = self.head.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next();
        let line = line.unwrap_or_default();
        ensure!(
            (line.len() as u64) < HEAD_BYTES,
            "the first line is longer than the limit of {} KiB for a header",
            HEAD_BYTES >> 10
        );
        Ok(String::from_utf8_lossy(line).into_owned())
    }
}

/// Counts the bytes read for the current row.
struct Bounded<R> {
    bytes: R,
    in_this_row: usize,
    is_at_end: bool,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        limits::check_row(self.in_this_row)?;
        let length = self.bytes.read(buffer)?;
        self.in_this_row += length;
        self.is_at_end = length == 0;
        Ok(length)
    }
}

/// CSV and its relatives.
struct Separated<R> {
    reader: csv::Reader<Bounded<R>>,
    delimiter: u8,
    /// The parser ends a row at a carriage return, before it has counted that line's line feed.
    ends_at_return: bool,
    /// How many cells the row before had.
    width: usize,
    /// The line after the end of the row before.
    start_line: u64,
}

impl<R: Read> Separated<R> {
    fn new(bytes: R, head: &[u8], delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16);
        let reader = builder.from_reader(Bounded { bytes, in_this_row: 0, is_at_end: false });
        let ends_at_return = head.iter().find(|byte| b"\r\n".contains(byte)) == Some(&b'\r');
        Self { reader, delimiter, ends_at_return, width: usize::MAX, start_line: 0 }
    }

    /// Whether a cell holds whole rows, as it does after a quote that is never closed.
    #[cold]
    fn has_swallowed_rows(&self, record: &ByteRecord) -> bool {
        let mut lines = record.iter().flat_map(|cell| cell.split(|&byte| byte == b'\n').skip(1));
        lines.any(|line| line.split(|&byte| byte == self.delimiter).count() >= self.width.max(3))
    }
}

impl<R: Read> Records for Separated<R> {
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        self.reader.get_mut().in_this_row = 0;
        let before = self.reader.position().line() + u64::from(self.ends_at_return);
        let read = self.reader.read_byte_record(record);
        if !read.map_err(|error| anyhow!("cannot read on from line {before}: {error}"))? {
            return Ok(None);
        }
        let position = self.reader.position();
        let line = (position.line() - u64::from(!self.ends_at_return)).max(position.record());
        ensure!(
            (line <= before && record.len() == self.width) || !self.has_swallowed_rows(record),
            "line {before}: a quote is not closed, and takes in the rows after it; remove it"
        );
        self.width = record.len();
        self.start_line = before;
        // The full-width forms begin with these bytes.
        let bytes = record.as_slice();
        if !bytes.is_ascii() && (bytes.contains(&0xef) || bytes.contains(&0xe3)) {
            narrow(record);
        }
        Ok(Some(line))
    }

    fn follows_empty_line(&self, record: &ByteRecord) -> bool {
        let is_terminated = !self.ends_at_return && !self.reader.get_ref().is_at_end;
        let newline_count = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.reader.position().line() > self.start_line + newline_count + u64::from(is_terminated)
    }
}
