//! Lists the files in zip and tar archives.

use super::Location;
use super::signature::TAR_BLOCK_BYTES;
use super::storage::{Region, RegionReader};
use crate::read::limits::{Account, Watched};
use crate::read::table::head;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;
use tar::EntryType;
use zip::{SUPPORTED_COMPRESSION_METHODS, ZipArchive};

/// Clones share the parsed central directory.
pub type Zip = ZipArchive<RegionReader>;

/// Entries that identify a zip file as a document in an unsupported format.
const UNSUPPORTED_DOCUMENTS: [(&str, &str); 5] = [
    ("xl/workbook.bin", "Excel binary (.xlsb)"),
    ("META-INF/manifest.xml", "OpenDocument (.ods)"),
    ("Index/Document.iwa", "Apple Numbers"),
    ("word/document.xml", "Word"),
    ("ppt/presentation.xml", "PowerPoint"),
];

/// Parses the central directory, and charges the entries' declared sizes to `account`.
pub fn open_zip(region: &Region, account: &Account) -> Result<Zip> {
    let zip = Zip::new(region.reader())
        .context("the zip archive is damaged or cut short; fetch it again")?;
    for (entry_name, format) in UNSUPPORTED_DOCUMENTS {
        ensure!(
            zip.index_for_name(entry_name).is_none(),
            "{format} files are not supported; save the table as CSV or xlsx"
        );
    }
    for index in 0..zip.len() {
        account.charge(zip.by_index_data(index)?.size())?;
    }
    Ok(zip)
}

/// The bytes of an entry. Reading fails if they exceed the entry's declared size.
pub fn open_zip_entry(zip: &mut Zip, index: usize) -> Result<impl Read> {
    let method = zip.by_index_data(index)?.compression();
    ensure!(
        SUPPORTED_COMPRESSION_METHODS.contains(&method),
        "the zip compression method {method} is not supported; extract the archive first"
    );
    let entry = zip.by_index(index).context("cannot open the zip entry; extract it first")?;
    let mut remaining = Some(entry.size());
    Ok(Watched(entry, move |bytes: &[u8]| {
        remaining = remaining.and_then(|remaining| remaining.checked_sub(bytes.len() as u64));
        remaining.map(drop).ok_or_else(|| io::Error::other("the zip archive is damaged"))
    }))
}

/// Verifies every entry's declared size, which the xlsx library trusts. Returns whether the workbook
/// may have merged cells: finding them takes another parse of each sheet, which most can skip.
pub fn scan_workbook(mut zip: Zip) -> Result<bool> {
    let mut has_merged_cells = false;
    for index in 0..zip.len() {
        let mut entry = open_zip_entry(&mut zip, index)?;
        while let chunk = head(&mut entry, 1 << 16)?
            && !chunk.is_empty()
        {
            // The name is in adjacent tags, so a chunk boundary cannot split every occurrence.
            has_merged_cells |= String::from_utf8_lossy(&chunk).contains("mergeCell");
        }
    }
    Ok(has_merged_cells)
}

/// The path and location of each regular file in `zip`.
pub fn list_zip(zip: Zip) -> Result<Vec<(String, Location)>> {
    // The clone holds no file descriptor.
    let shared = Arc::new(zip.clone());
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        if entry.is_file() {
            let path = entry.name()?.replace('\\', "/");
            files.push((path, Location::ZipEntry(shared.clone(), index)));
        }
    }
    Ok(files)
}

/// The path and location of each regular file in the tar archive in `region`.
pub fn list_tar(region: &Region) -> Result<Vec<(String, Location)>> {
    const DAMAGED: &str = "the tar archive is damaged or cut short; fetch it again";
    // A later entry supersedes an earlier one with the same path, as after `tar --update`.
    let mut files = BTreeMap::new();
    let mut end_offset = 0;
    for entry in tar::Archive::new(region.reader()).entries_with_seek()? {
        let entry = entry.context(DAMAGED)?;
        let path = entry.path_bytes().into_owned();
        let entry_type = entry.header().entry_type();
        if entry_type == EntryType::GNUSparse {
            bail!("sparse tar entries are not supported; extract the archive first");
        }
        let contents = region.slice(entry.raw_file_position(), entry.size()).context(DAMAGED)?;
        end_offset = entry.raw_file_position() + entry.size().next_multiple_of(TAR_BLOCK_BYTES);
        if entry_type.is_file() && !path.ends_with(b"/") {
            files.insert(path, Location::File(contents));
        }
    }
    // Without the end-of-archive block, entries may be missing.
    region.slice(end_offset, TAR_BLOCK_BYTES).context(DAMAGED)?;
    let decode_path = |(path, file): (Vec<u8>, _)| (String::from_utf8_lossy(&path).into(), file);
    Ok(files.into_iter().map(decode_path).collect())
}
