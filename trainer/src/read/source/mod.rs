//! Finds the tables in files, directories, archives and standard input, and opens them.
//! A file's format is detected from its first bytes, never from its name.

mod archive;
mod compression;
mod delta;
mod paths;
mod search;
mod signature;
pub mod storage;

pub use paths::Partition;

use super::formats::{self, SheetProfile};
use super::limits::{self, Account};
use super::table::{Contents, Table, Text};
use crate::terminal::printable;
use anyhow::{Context, Result, ensure};
use archive::Zip;
use signature::Format;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use storage::Region;

/// The location of one table. It can be opened any number of times, and holds no file descriptor
/// of its own in between.
#[derive(Clone)]
pub struct Source {
    /// Its name in messages, without control characters.
    pub name: String,
    /// Whether it was found in a directory, an archive or a workbook, which may hold other files.
    pub is_found: bool,
    /// The column values that its path supplies.
    pub partition: Partition,
    location: Location,
    account: Arc<Account>,
}

#[derive(Clone)]
enum Location {
    /// Bytes that may be compressed.
    File(Region),
    /// The same, in the zip entry with this index.
    ZipEntry(Arc<Zip>, usize),
    Parquet(Region),
    /// A worksheet that was converted to CSV.
    Sheet(Region, Arc<SheetProfile>),
}

/// The tables that `paths` name, in order of name.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut search = search::Search::default();
    for path in paths {
        let name = printable(&path.to_string_lossy());
        let previous_count = search.sources.len();
        search.add_path(path).with_context(|| format!("cannot read {name}"))?;
        ensure!(search.sources.len() > previous_count, "{name} holds no table");
    }
    search.sources.sort_by(|a, b| a.name.cmp(&b.name));
    if let [only] = &mut search.sources[..] {
        only.is_found = false;
    }
    Ok(search.sources)
}

/// The one table that `path` names.
pub fn find_one(path: &Path) -> Result<Source> {
    let mut sources = find(&[path.to_owned()])?;
    let count = sources.len();
    let name = printable(&path.to_string_lossy());
    ensure!(count == 1, "{name} holds {count} tables; save the one to read by itself");
    Ok(sources.remove(0))
}

/// The decompressed bytes of a source.
struct Stream<'a> {
    format: Format,
    is_compressed: bool,
    bytes: Box<dyn Read + 'a>,
}

impl Source {
    /// Calls `read` with the source's bytes, with every layer of compression removed.
    fn open_stream<T>(&self, read: impl FnOnce(Stream) -> Result<T>) -> Result<T> {
        self.account.reset();
        let mut zip;
        let mut bytes: Box<dyn Read> = match &self.location {
            Location::File(region) | Location::Parquet(region) | Location::Sheet(region, _) => {
                Box::new(region.reader())
            }
            Location::ZipEntry(shared, index) => {
                zip = Zip::clone(shared);
                Box::new(archive::open_zip_entry(&mut zip, *index)?)
            }
        };
        for layer_count in 0..limits::DEPTH {
            let format;
            (format, bytes) = signature::detect_format(bytes)?;
            let Format::Compressed(codec) = format else {
                return read(Stream { format, is_compressed: layer_count > 0, bytes });
            };
            bytes = compression::decompress(codec, bytes, &self.account);
        }
        anyhow::bail!("compressed files nest past the limit of {}", limits::DEPTH)
    }

    /// Calls `read` with what the source holds.
    pub fn open<T>(&self, read: impl FnOnce(Contents) -> Result<T>) -> Result<T> {
        if let Location::Parquet(region) = &self.location {
            self.account.reset();
            return read(Contents::Table(formats::open_parquet(region, &self.account)?));
        }
        self.open_stream(|stream| {
            let text = Text::new(stream.bytes)?.decoded()?;
            ensure!(!text.head.is_empty(), "the file is empty");
            read(Contents::Text(text))
        })
    }

    /// Whether it is a worksheet, whose empty rows are read as empty lines.
    pub fn is_sheet(&self) -> bool {
        matches!(self.location, Location::Sheet(..))
    }

    /// Restores to `table`, which was read from this source, the cell types that CSV cannot hold.
    pub fn apply_cell_types<'a>(&self, table: Table<'a>) -> Table<'a> {
        match &self.location {
            Location::Sheet(_, profile) => profile.clone().apply(table),
            _ => table,
        }
    }
}
