//! Atomic file output that replaces only the file that it was asked to write.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

/// The first bytes of a model, a report and a screenshot. No reader takes these for data, so one
/// that an earlier run left in an input directory may be replaced.
const OUTPUT_SIGNATURES: [&[u8]; 3] =
    [&offblock_runtime::format::MAGIC, b"<!DOCTYPE html>", b"\x89PNG"];
/// How much of an existing file is read to identify it.
const PREFIX_LENGTH: u64 = 4096;

/// A file that is written but has not yet taken its name. Dropping it leaves nothing behind.
pub struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    /// Writes `bytes` beside `path`, or beside its target if it is a symbolic link. The file gets
    /// the permissions of the one that it will replace.
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let stage = || {
            let replaced = get_replaceable_metadata(path)?;
            let path = resolve_links(path);
            let directory = get_directory(&path);
            ensure!(directory.is_dir(), "the directory {} does not exist", directory.display());
            let mut file = match replaced {
                Some(metadata) => {
                    let file = NamedTempFile::new_in(directory)?;
                    copy_access_rights(&metadata, file.as_file())?;
                    file
                }
                // Not `new_in`: that would leave the result readable by its owner alone.
                None => {
                    tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?
                }
            };
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            Ok(Self { file, path })
        };
        stage().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gives the file its name, in place of any file that had it.
    pub fn commit(self) -> Result<()> {
        let context = || format!("cannot write {}", self.path.display());
        self.file.persist(&self.path).map(drop).with_context(context)
    }
}

/// Writes a file atomically.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    Staged::new(path, bytes)?.commit()
}

/// Checks, before any long work, that `path` can be written, and that it is not standard input,
/// one of the `inputs`, or a file in one of them.
pub fn check<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    ensure!(
        !path.is_file() || !is_input(path, inputs),
        "{} is also an input: choose another name for the output",
        path.display()
    );
    Staged::new(path, &[]).map(drop)
}

fn is_input<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    let Ok(target) = path.canonicalize() else { return false };
    let is_target = |input: &Path| input.canonicalize().is_ok_and(|input| input == target);
    let prefix = read_prefix(path).unwrap_or_default();
    let is_earlier_output = OUTPUT_SIGNATURES.iter().any(|signature| prefix.starts_with(signature));
    let contains_target = |input: &Path| {
        let entries = WalkDir::new(input).follow_links(true);
        entries.into_iter().flatten().any(|entry| is_target(entry.path()))
    };
    let mut inputs = inputs.into_iter().map(PathBuf::as_path).chain([Path::new("/dev/stdin")]);
    inputs.any(|input| is_target(input) || !is_earlier_output && contains_target(input))
}

/// The directory that holds `path`.
pub fn get_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| *directory != Path::new("")).unwrap_or(Path::new("."))
}

/// Follows a chain of symbolic links, whose last target need not exist.
pub fn resolve_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(get_directory(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MAX_LINKS + 1).last().expect("the chain starts with the path")
}

/// The metadata of the file at `path`, if there is one. Fails if it must not be replaced.
fn get_replaceable_metadata(path: &Path) -> Result<Option<Metadata>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    ensure!(!metadata.is_dir(), "it is a directory: name a file in it");
    ensure!(metadata.is_file(), "it is a pipe, a socket or a device: name a regular file");
    let prefix = String::from_utf8_lossy_owned(read_prefix(path)?);
    let is_key_header = |line: &str| line.starts_with("-----BEGIN ") && line.ends_with(" KEY-----");
    ensure!(
        !prefix.lines().map(str::trim).any(is_key_header),
        "it holds a key, which could not be made again: choose another name"
    );
    Ok(Some(metadata))
}

fn read_prefix(path: &Path) -> Result<Vec<u8>> {
    let mut prefix = Vec::new();
    File::open(path)?.take(PREFIX_LENGTH).read_to_end(&mut prefix)?;
    Ok(prefix)
}

fn copy_access_rights(source: &Metadata, file: &File) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only the superuser may set the owner, and only a member the group.
        let _ = fchown(file, Some(source.uid()), None);
        let _ = fchown(file, None, Some(source.gid()));
    }
    Ok(file.set_permissions(source.permissions())?)
}
