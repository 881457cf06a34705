//! The layout of a model file: a fixed header, the weights, then the structure in `postcard`.
//! `docs/file-format.md` is its specification.

use crate::Error;
pub use crate::step::{Buffer, Place, Step};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The first four bytes of every model file.
pub const MAGIC: [u8; 4] = *b"OBM\0";
/// The format version that this runtime reads and its trainer writes.
pub const VERSION: u32 = 1;
/// Four-byte words in a line, which is the unit that vector code reads.
pub const LINE: usize = 16;
/// Where the weights start: one line into the file.
pub const WEIGHTS_AT: usize = LINE * 4;
/// Rows that a batch evaluates together.
pub const BLOCK: usize = 128;
/// The most words of working memory that a model may ask for one row.
pub const MAX_WORK_WORDS: u32 = 1 << 26;
/// The most self-test vectors in a file, which bounds the cost of running them.
pub const MAX_SELF_TESTS: usize = 16;
/// The most that one row may cost: see [`Model::cost`](crate::Model::cost).
pub const MAX_COST: u64 = 1 << 32;

/// The start of a model file.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// [`MAGIC`].
    pub magic: [u8; 4],
    /// [`VERSION`].
    pub version: u32,
    /// [`checksum`] of all the bytes after this field.
    pub checksum: u32,
    /// The file's length in bytes.
    pub length: u32,
    /// The weights' length in words. The structure follows them.
    pub weight_words: u32,
}

/// Where the bytes that the checksum covers start.
const CHECKED_FROM: usize = core::mem::offset_of!(Header, length);

impl Header {
    /// Reads the header at the start of `bytes`, and checks that it is one this runtime knows.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.is_empty() || bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
            return Err(Error::NotAModel);
        }
        let header: Self = bytes
            .get(..size_of::<Self>())
            .and_then(|header| bytemuck::try_pod_read_unaligned(header).ok())
            .ok_or(Error::Length { expected: WEIGHTS_AT as u32, found: bytes.len() })?;
        if header.version == VERSION { Ok(header) } else { Err(Error::Version(header.version)) }
    }
}

/// The CRC-32 (as in zip) of a file's bytes after its checksum field.
pub fn checksum(file: &[u8]) -> u32 {
    // A host spends 16 KiB of tables on speed; a microcontroller, 1 KiB.
    const TABLES: usize = if cfg!(target_pointer_width = "64") { 16 } else { 1 };
    type Crc = crc::Crc<u32, crc::Table<TABLES>>;
    static CRC: Crc = Crc::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(file.get(CHECKED_FROM..).unwrap_or_default())
}

/// Writes a file's checksum into its header.
pub fn seal(file: &mut [u8]) {
    let sum = checksum(file).to_le_bytes();
    if let Some(field) = file.get_mut(CHECKED_FROM - sum.len()..CHECKED_FROM) {
        field.copy_from_slice(&sum);
    }
}

/// A run of records among the weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Section {
    /// Where it starts, in words from the start of the weights.
    pub at: u32,
    /// How many records it holds.
    pub count: u32,
}

impl Section {
    /// The section's records, unless it reaches past the weights.
    #[inline(always)]
    pub fn of<Record: Pod>(self, weights: &[u32]) -> Option<&[Record]> {
        let words = (self.count as usize).checked_mul(size_of::<Record>() / 4)?;
        bytemuck::try_cast_slice(weights.get(self.at as usize..)?.get(..words)?).ok()
    }
}

/// All of a model but its weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Structure<'a> {
    /// The kind of model, such as `gate`. The runtime does not interpret it.
    pub kind: &'a str,
    /// Values in one input row.
    pub inputs: u32,
    /// Values in one output row.
    pub outputs: u32,
    /// The inputs' names, a line each, or nothing.
    pub input_names: &'a str,
    /// The outputs' names, likewise.
    pub output_names: &'a str,
    /// Words of working memory for one row.
    pub work_words: u32,
    /// Whether the memory plan, multiplied by [`BLOCK`], serves that many rows at once.
    pub blocks: bool,
    /// The [`Step`]s, each in `postcard`, one after the other.
    pub program: &'a [u8],
    /// Self-test vectors, counted in `f32`s: an input row, then its output row, and so on.
    pub self_test: Section,
    /// What the application needs around the model, such as features and time zones.
    pub application: &'a [u8],
    /// Where the model came from and how it scored, as JSON.
    pub provenance: &'a str,
}
