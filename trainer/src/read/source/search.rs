//! Expands directories, archives and workbooks into the tables that they contain.

use super::signature::{self, Format};
use super::storage::{Region, Spool};
use super::{Location, Source, archive, delta, paths};
use crate::read::formats;
use crate::read::limits::{self, Account, Watched};
use crate::terminal::printable;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

/// A file in a directory or an archive.
pub struct Entry {
    /// Relative to the container, with `/` as the separator.
    pub path: String,
    pub source: Source,
}

#[derive(Default)]
pub struct Search {
    pub sources: Vec<Source>,
    spool: Spool,
}

fn format_path(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Appends to `files` each file under `root/directory` that is not ignored, relative to `root`.
fn list_directory(root: &Path, directory: &Path, files: &mut Vec<(PathBuf, Region)>) -> Result<()> {
    let depth = directory.components().count();
    ensure!(depth < limits::DEPTH, "directories nest past the limit of {}", limits::DEPTH);
    for entry in fs::read_dir(root.join(directory))? {
        let entry = entry?;
        let name = entry.file_name();
        let relative_path = directory.join(&name);
        let path = entry.path();
        let mut visit_entry = || {
            if path.is_dir() {
                if !paths::is_ignored_directory(&format_path(&relative_path))? {
                    list_directory(root, &relative_path, files)?;
                }
            } else if !paths::is_ignored_file(&format_path(&relative_path))? {
                let region = Region::from_path(&path)?;
                ensure!(path.is_file(), "it is not a regular file");
                files.push((relative_path.clone(), region));
            }
            Ok(())
        };
        visit_entry().with_context(|| printable(&name.to_string_lossy()))?;
    }
    Ok(())
}

impl Source {
    /// The file at `path`, with the partition that its directories give.
    fn from_file(path: &Path, region: Region, account: Account) -> Self {
        Self {
            name: printable(&path.to_string_lossy()),
            is_found: false,
            partition: paths::parse_partition(&format_path(path.parent().unwrap_or(path))),
            location: Location::File(region),
            account: Arc::new(account),
        }
    }

    /// The same table at another `location`. What was decompressed so far stays charged.
    fn relocate(&self, location: Location) -> Self {
        Self { location, account: Arc::new(self.account.share_allowance()), ..self.clone() }
    }

    /// The archive entry or the sheet `inner_name` of this file.
    fn create_child(&self, inner_name: &str, location: Location) -> Self {
        let name = format!("{} ({})", self.name, printable(inner_name));
        Self { name, is_found: true, ..self.relocate(location) }
    }
}

impl Search {
    /// Adds the tables at `path`, which share one allowance of decompressed bytes.
    pub fn add_path(&mut self, path: &Path) -> Result<()> {
        let (name, region) = if path == "-" {
            (Path::new("standard input"), self.copy_pipe(io::stdin().lock())?)
        } else if fs::metadata(path)?.is_dir() {
            return self.add_directory(path);
        } else if path.is_file() {
            (path, Region::from_path(path)?)
        } else {
            (path, self.copy_pipe(File::open(path)?)?)
        };
        let account = Account::new(region.length());
        let previous_count = self.sources.len();
        self.add_file(Source::from_file(name, region, account), 0)?;
        if let [Source { location: Location::Parquet(_), .. }] = self.sources[previous_count..]
            && path.is_file()
        {
            delta::check_outside_table(path)?;
        }
        Ok(())
    }

    /// Copies a pipe to the spool, because it can be read only once and cannot seek.
    fn copy_pipe(&mut self, pipe: impl Read) -> Result<Region> {
        let (format, bytes) = signature::detect_format(pipe)?;
        let mut total_length = 0;
        let mut line_length = 0;
        self.spool.copy_from(Watched(bytes, |bytes: &[u8]| {
            if format == Format::Text {
                let last_line = bytes.iter().rev().position(|byte| b"\r\n".contains(byte));
                line_length = last_line.unwrap_or(line_length + bytes.len());
            }
            total_length += bytes.len() as u64;
            limits::check_row(line_length).and(limits::check_pipe(total_length))
        }))
    }

    fn add_directory(&mut self, root: &Path) -> Result<()> {
        if root.file_name().is_some_and(|name| name.to_string_lossy().contains('=')) {
            delta::check_outside_table(root)?;
        }
        let mut files = Vec::new();
        list_directory(root, Path::new(""), &mut files)?;
        let account = Account::new(files.iter().map(|(_, region)| region.length()).sum());
        let entries = files.into_iter().map(|(path, region)| {
            let source = Source::from_file(&root.join(&path), region, account.share_allowance());
            Entry { path: format_path(&path), source: Source { is_found: true, ..source } }
        });
        self.add_entries(entries.collect(), 0)
    }

    fn add_entries(&mut self, entries: Vec<Entry>, depth: usize) -> Result<()> {
        for Entry { path, source } in delta::resolve_tables(entries)? {
            self.add_file(source, depth).with_context(|| printable(&path))?;
        }
        Ok(())
    }

    /// Adds the tables in `source`, which is inside `depth` archives.
    fn add_file(&mut self, source: Source, depth: usize) -> Result<()> {
        let (format, region) = source.open_stream(|stream| {
            // Every format but text needs random access.
            let region = match &source.location {
                _ if stream.format == Format::Text => None,
                Location::File(region) if !stream.is_compressed => Some(region.clone()),
                _ => Some(self.spool.copy_from(stream.bytes)?),
            };
            Ok((stream.format, region))
        })?;
        let Some(region) = region else {
            self.sources.push(source);
            return Ok(());
        };
        if format == Format::Parquet {
            self.sources.push(source.relocate(Location::Parquet(region)));
            return Ok(());
        }
        ensure!(depth < limits::DEPTH, "archives nest past the limit of {}", limits::DEPTH);
        if format == Format::Tar {
            return self.add_archive(&source, archive::list_tar(&region)?, depth);
        }
        let zip = archive::open_zip(&region, &source.account)?;
        if zip.index_for_name("[Content_Types].xml").is_none() {
            return self.add_archive(&source, archive::list_zip(zip)?, depth);
        }
        let has_merged_cells = archive::scan_workbook(zip)?;
        let sheets =
            formats::convert_sheets(&region, has_merged_cells, &mut self.spool, &source.account)?;
        for (name, csv, profile) in sheets {
            self.sources.push(source.create_child(&name, Location::Sheet(csv, Arc::new(profile))));
        }
        Ok(())
    }

    fn add_archive(
        &mut self,
        archive: &Source,
        files: Vec<(String, Location)>,
        depth: usize,
    ) -> Result<()> {
        let mut entries = Vec::new();
        for (path, location) in files {
            if !paths::is_ignored_file(&path)? {
                let mut source = archive.create_child(&path, location);
                let (directory, _) = path.rsplit_once('/').unwrap_or_default();
                source.partition.extend(paths::parse_partition(directory));
                entries.push(Entry { path, source });
            }
        }
        self.add_entries(entries, depth + 1)
    }
}
