//! What a path in a directory or an archive implies: that the file is not data, that it belongs to
//! an unsupported table format, or values of partition columns. Components are separated by `/`.

use super::delta;
use anyhow::{Result, bail};
use percent_encoding::percent_decode_str;

/// The names and values of the columns that are constant in a file, and are stored outside it.
/// A null is an empty value.
pub type Partition = Vec<(String, String)>;

/// The partition that Hive-style components of `directory`, such as `year=2022`, give.
pub fn parse_partition(directory: &str) -> Partition {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = directory.split('/').filter_map(|component| component.split_once('='));
    pairs
        .map(|(name, value)| match value {
            "__HIVE_DEFAULT_PARTITION__" => (decode(name), String::new()),
            _ => (decode(name), decode(value)),
        })
        .collect()
}

/// Whether the file or directory `name` is hidden, documentation, or a tool's working data.
fn is_ignored_name(name: &str) -> bool {
    const PREFIXES: [&str; 5] = [".", "~$", "_success", "_metadata", "_common_metadata"];
    const DIRECTORIES: [&str; 2] = ["__macosx", "_temporary"];
    const FIRST_WORDS: [&str; 5] = ["readme", "license", "licenses", "licence", "licences"];
    let name = name.to_lowercase();
    let first_word = name.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
    (PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && name != "." && name != "..")
        || DIRECTORIES.contains(&name.as_str())
        || FIRST_WORDS.contains(&first_word)
}

/// Whether everything under `path` is ignored. Fails if `path` is the metadata of a table format
/// whose data files include deleted rows.
pub fn is_ignored_directory(path: &str) -> Result<bool> {
    for name in path.split('/') {
        let format = match name {
            ".hoodie" => "Apache Hudi tables",
            "_spark_metadata" => "Spark streaming outputs",
            _ if name.ends_with(".metadata.json") && path.contains("metadata/") => {
                "Apache Iceberg tables"
            }
            _ if is_ignored_name(name) => return Ok(true),
            _ => continue,
        };
        bail!("{format} are not supported; export the current rows as Parquet or CSV");
    }
    Ok(false)
}

/// The same for a file, which its extension can also exclude.
pub fn is_ignored_file(path: &str) -> Result<bool> {
    const EXTENSIONS: &str = "html htm md pdf toml json ini db obm docx pptx";
    let has_ignored_extension = path.rsplit_once('.').is_some_and(|(_, extension)| {
        EXTENSIONS.split(' ').any(|it| it.eq_ignore_ascii_case(extension))
    });
    Ok(is_ignored_directory(path)? || (has_ignored_extension && delta::find_root(path).is_none()))
}
