//! What must hold for any bytes that reach a parser of ours. Each check is written once:
//! `./x fuzz` gives it to libFuzzer, and `./x test` gives it seeded mutations of its samples.

mod lightgbm;
mod link;
pub mod model;
mod mutate;
mod state;
pub mod table;

use offblock::model_file::ModelFile;
use std::path::{Path, PathBuf};

/// A parser, with what follows it.
pub struct Target {
    /// Its name on the command line.
    pub name: &'static str,
    /// Panics if these bytes show a fault. Otherwise it says whether they were accepted.
    pub check: fn(&[u8]) -> bool,
    /// Inputs to start from.
    pub samples: fn() -> Vec<Vec<u8>>,
    /// For text, words to put in it, with `|` between them.
    words: Option<&'static str>,
}

/// Every target.
pub const TARGETS: [Target; 5] =
    [model::TARGET, link::TARGET, state::TARGET, lightgbm::TARGET, table::TARGET];

impl Target {
    /// The target with this name.
    pub fn named(name: &str) -> Option<Self> {
        TARGETS.into_iter().find(|target| target.name == name)
    }
}

/// A path from the repository's root.
fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_vec(value).unwrap()
}

/// The small model of each kind that the tests of the format keep, in order of name.
pub fn fixtures() -> Vec<ModelFile> {
    let folder = repository("tests/fixtures/format-1").read_dir().unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == "obm"));
    paths.sort();
    paths.iter().map(|path| ModelFile::read(path).unwrap()).collect()
}
