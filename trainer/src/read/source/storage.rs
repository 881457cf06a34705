//! Seekable byte ranges of input files and of one temporary file.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An open file. Its users share one offset, so each seeks while it holds the lock.
#[derive(Clone)]
struct SharedFile(Arc<Mutex<File>>);

impl SharedFile {
    fn new(file: File) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    fn lock_at(&self, position: SeekFrom) -> io::Result<MutexGuard<'_, File>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(position)?;
        Ok(file)
    }
}

/// Appends to the file.
impl Write for SharedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock_at(SeekFrom::End(0))?.write(bytes).map_err(describe_spool_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
enum Storage {
    /// Opened by each reader, because there may be more input files than file descriptors.
    Closed(Arc<Path>),
    Open(SharedFile),
}

/// A byte range of a file.
#[derive(Clone)]
pub struct Region {
    storage: Storage,
    offset: u64,
    length: u64,
}

impl Region {
    /// The whole of the regular file at `path`.
    pub fn from_path(path: &Path) -> io::Result<Self> {
        let length = fs::metadata(path)?.len();
        Ok(Self { storage: Storage::Closed(path.into()), offset: 0, length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// The `length` bytes from `offset`, or `None` if they are out of bounds.
    pub fn slice(&self, offset: u64, length: u64) -> Option<Self> {
        let is_in_bounds = offset.checked_add(length)? <= self.length;
        is_in_bounds.then(|| Self { offset: self.offset + offset, length, ..self.clone() })
    }

    pub fn reader(&self) -> RegionReader {
        RegionReader(BufReader::new(RegionCursor { region: self.clone(), file: None, position: 0 }))
    }
}

struct RegionCursor {
    region: Region,
    /// `None` until the first read.
    file: Option<SharedFile>,
    position: u64,
}

impl Read for RegionCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = match (&self.file, &self.region.storage) {
            (Some(file), _) | (_, Storage::Open(file)) => file,
            (None, Storage::Closed(path)) => self.file.insert(SharedFile::new(File::open(path)?)),
        };
        let start = self.position.min(self.region.length);
        let file = file.lock_at(SeekFrom::Start(self.region.offset + start))?;
        let length = (&*file).take(self.region.length - start).read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for RegionCursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.region.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A buffered reader of a [`Region`]. A clone starts at position 0, with no file open.
pub struct RegionReader(BufReader<RegionCursor>);

impl Clone for RegionReader {
    fn clone(&self) -> Self {
        self.0.get_ref().region.reader()
    }
}

impl Read for RegionReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for RegionReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.0.seek(target)
    }

    /// Unlike the default implementation, this keeps the buffer.
    fn stream_position(&mut self) -> io::Result<u64> {
        self.0.stream_position()
    }
}

/// One temporary file for all data that must be copied. The file has no name, so the operating
/// system deletes it however the process ends.
#[derive(Default)]
pub struct Spool(Option<SharedFile>);

impl Spool {
    /// Appends the bytes that `write` writes, and returns their region.
    pub fn append(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<Region> {
        let file = match &self.0 {
            Some(file) => file,
            None => {
                self.0.insert(SharedFile::new(tempfile::tempfile().map_err(describe_spool_error)?))
            }
        };
        let get_end = || file.lock_at(SeekFrom::End(0))?.stream_position();
        let offset = get_end()?;
        let mut writer = BufWriter::with_capacity(1 << 16, file.clone());
        write(&mut writer)?;
        writer.flush()?;
        Ok(Region { storage: Storage::Open(file.clone()), offset, length: get_end()? - offset })
    }

    /// Appends all of `reader`, and returns its region.
    pub fn copy_from(&mut self, mut reader: impl Read) -> anyhow::Result<Region> {
        self.append(|writer| Ok(io::copy(&mut reader, writer).map(drop)?))
    }
}

fn describe_spool_error(error: io::Error) -> io::Error {
    let directory = std::env::temp_dir();
    let message = format!("cannot write a temporary file in {}: {error}", directory.display());
    io::Error::new(error.kind(), message)
}
