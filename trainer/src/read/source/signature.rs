//! Detects a file's format from its first bytes.

use crate::read::table::head;
use anyhow::{Result, bail};
use std::io::{Cursor, Read};

pub const TAR_BLOCK_BYTES: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Bzip2,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Compressed(Codec),
    Zip,
    Tar,
    Parquet,
    /// Anything without a known signature.
    Text,
}

const EXTRACT: &str = "extract it first, or use gzip, bzip2, zip or tar";
const CONVERT: &str = "save the table as CSV, Parquet or xlsx";

/// The signature, name and remedy of each format that is refused.
const UNSUPPORTED_FORMATS: [(&[u8], &str, &str); 11] = [
    (b"\xfd7zXZ\0", "xz", EXTRACT),
    (b"\x28\xb5\x2f\xfd", "Zstandard", EXTRACT),
    (b"\x04\x22\x4d\x18", "LZ4", EXTRACT),
    (b"\x1f\x9d", "Unix compress (.Z)", EXTRACT),
    (b"7z\xbc\xaf\x27\x1c", "7z", EXTRACT),
    (b"Rar!\x1a\x07", "RAR", EXTRACT),
    (b"PK\x07\x08", "split zip", EXTRACT),
    (b"\xd0\xcf\x11\xe0", "Excel 97-2003 (.xls) and password-protected Office", CONVERT),
    (b"ARROW1\0", "Arrow IPC (Feather)", CONVERT),
    (b"Obj\x01", "Avro", CONVERT),
    (b"SQLite format 3\0", "SQLite", CONVERT),
];

/// Tests the header's checksum, because the oldest tar format has no magic number.
fn is_tar_header(block: &[u8]) -> bool {
    if block.len() as u64 != TAR_BLOCK_BYTES || !block.contains(&0) {
        return false;
    }
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stored_checksum = header.cksum().ok();
    header.set_cksum();
    stored_checksum == header.cksum().ok()
}

/// Returns the format of `bytes`, and `bytes` from their start. Fails on an unsupported format.
pub fn detect_format<'a>(mut bytes: impl Read + 'a) -> Result<(Format, Box<dyn Read + 'a>)> {
    let prefix = head(&mut bytes, TAR_BLOCK_BYTES)?;
    if let Some((_, name, remedy)) = UNSUPPORTED_FORMATS.iter().find(|it| prefix.starts_with(it.0))
    {
        bail!("{name} files are not supported; {remedy}");
    }
    let format = match prefix[..] {
        _ if is_tar_header(&prefix) => Format::Tar,
        [0x1f, 0x8b, ..] => Format::Compressed(Codec::Gzip),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..] => Format::Compressed(Codec::Bzip2),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
        [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
        _ => Format::Text,
    };
    Ok((format, Box::new(Cursor::new(prefix).chain(bytes))))
}
