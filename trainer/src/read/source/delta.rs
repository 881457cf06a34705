//! Selects the current files of a Delta Lake table by replaying its JSON commits. The table's
//! directory also holds superseded files, with rows that were since deleted or corrected.

use super::search::Entry;
use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;
use std::path::Path;

const LOG_DIRECTORY: &str = "_delta_log/";
const REMEDY: &str = "export the table's current rows as Parquet or CSV";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    add: Option<DataFile>,
    remove: Option<DataFile>,
    meta_data: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DataFile {
    /// Percent-encoded, and relative to the table's root.
    path: String,
    partition_values: Option<BTreeMap<String, Option<String>>>,
    deletion_vector: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Metadata {
    configuration: Option<BTreeMap<String, Option<String>>>,
}

/// If `path` is in a table's log, the table's root: empty, or ending in `/`.
pub fn find_root(path: &str) -> Option<&str> {
    let (root, _) = path.split_once(LOG_DIRECTORY)?;
    (root.is_empty() || root.ends_with('/')).then_some(root)
}

/// Fails if `path` is a data file or a partition of a table, which only the log can interpret.
pub fn check_outside_table(path: &Path) -> Result<()> {
    for directory in std::path::absolute(path)?.ancestors().skip(1) {
        ensure!(
            !directory.join(LOG_DIRECTORY).is_dir(),
            "it is part of a Delta table, and may hold deleted rows; give the directory that \
             contains `_delta_log`: {}",
            directory.display()
        );
        if !directory.file_name().is_some_and(|name| name.to_string_lossy().contains('=')) {
            break;
        }
    }
    Ok(())
}

fn read_actions(commit: &Entry) -> Result<Vec<Action>> {
    commit.source.open_stream(|stream| {
        let actions = serde_json::Deserializer::from_reader(BufReader::new(stream.bytes));
        Ok(actions.into_iter().collect::<Result<_, _>>()?)
    })
}

/// The data files after the last commit among `entries`, by decoded path.
fn replay_log(root: &str, entries: &[Entry]) -> Result<BTreeMap<String, DataFile>> {
    let parse_version = |entry: &Entry| {
        let name = entry.path[root.len()..].strip_prefix(LOG_DIRECTORY)?;
        name.strip_suffix(".json")?.parse::<usize>().ok()
    };
    let commits =
        BTreeMap::from_iter(entries.iter().filter_map(|it| Some((parse_version(it)?, it))));
    if let Some(version) = (0..commits.len().max(1)).find(|it| !commits.contains_key(it)) {
        bail!("commit {version} is missing, and checkpoints are not supported");
    }
    let decode_path = |file: &DataFile| percent_decode_str(&file.path).decode_utf8_lossy().into();
    let mut files = BTreeMap::new();
    for (version, commit) in commits {
        let actions = read_actions(commit).with_context(|| format!("commit {version}"))?;
        for file in actions.iter().filter_map(|action| action.remove.as_ref()) {
            files.remove(&decode_path(file));
        }
        for action in actions {
            let configuration = action.meta_data.and_then(|it| it.configuration);
            let mapping = configuration.and_then(|mut it| it.remove("delta.columnMapping.mode")?);
            ensure!(mapping.is_none_or(|mode| mode == "none"), "column mapping is not supported");
            files.extend(action.add.map(|file| (decode_path(&file), file)));
        }
    }
    Ok(files)
}

/// The current data files among the `entries` under `root`, with the log's partition values.
fn select_files(root: &str, entries: Vec<Entry>) -> Result<Vec<Entry>> {
    let mut files = replay_log(root, &entries)?;
    let mut selected = Vec::new();
    for mut entry in entries {
        let Some(file) = files.remove(&entry.path[root.len()..]) else { continue };
        ensure!(file.deletion_vector.is_none(), "deletion vectors are not supported");
        let values = file.partition_values.into_iter().flatten();
        entry.source.partition.extend(values.map(|(name, it)| (name, it.unwrap_or_default())));
        selected.push(entry);
    }
    if let Some(path) = files.keys().next() {
        bail!("the data file `{path}` is missing");
    }
    Ok(selected)
}

/// Removes from `entries` the log and the superseded files of each table.
pub fn resolve_tables(mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    let roots = entries.iter().filter_map(|entry| find_root(&entry.path).map(String::from));
    let mut selected = Vec::new();
    // In reverse order, a nested table precedes the one that contains it.
    for root in BTreeSet::from_iter(roots).iter().rev() {
        let start = entries.partition_point(|entry| entry.path < *root);
        let count = entries[start..].partition_point(|entry| entry.path.starts_with(root));
        let files = select_files(root, entries.drain(start..start + count).collect());
        selected.extend(files.map_err(|error| {
            anyhow::anyhow!("the Delta table with the log `{root}_delta_log`: {error:#}; {REMEDY}")
        })?);
    }
    entries.append(&mut selected);
    Ok(entries)
}
