//! The set of models on one display.

use crate::model_file::ModelFile;
use anyhow::{Context, Result, ensure};
use offblock_airport::desk::Desk;
use offblock_airport::link::package::{ERASED, LINE, SLOT};
use std::path::PathBuf;

/// The most RAM that the host's copy of a display may take.
const MAX_WORDS: usize = (4 << 30) / 4;

/// Model files that a display can use together, if it has the room.
#[derive(Clone)]
pub struct Models {
    files: Vec<ModelFile>,
    words: usize,
}

impl Models {
    /// Checks that the files forecast flights or airports, each something else, and pass their
    /// self-tests.
    pub fn new(files: Vec<ModelFile>) -> Result<Self> {
        let mut words = 0usize;
        for file in &files {
            let forecaster = file.forecaster()?;
            let needed = [forecaster.setup().capacity.words(), 2 * forecaster.work_words()];
            words = needed.into_iter().fold(words, usize::saturating_add);
        }
        ensure!(words <= MAX_WORDS, "the models ask for more than 4 GiB of state");
        let models = Self { files, words };
        models.desk(&mut Vec::new())?;
        Ok(models)
    }

    /// Reads and checks model files.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        let files = paths.iter().map(|path| ModelFile::read(path)).collect::<Result<_>>()?;
        Self::new(files).with_context(|| names.join(", "))
    }

    /// The files.
    pub fn files(&self) -> &[ModelFile] {
        &self.files
    }

    /// What a display with these models knows and says, kept in `memory`.
    pub fn desk<'a>(&'a self, memory: &'a mut Vec<u32>) -> Result<Desk<'a>> {
        *memory = vec![0; self.words];
        let mut desk = Desk::default();
        desk.load(self.files.iter().map(|file| Ok(file.bytes())), [memory, &mut []])?;
        Ok(desk)
    }

    /// The files as they lie in a package, after its signature.
    pub fn joined(&self) -> Vec<u8> {
        let mut models = Vec::new();
        for file in &self.files {
            models.extend(file.bytes());
            models.resize(models.len().next_multiple_of(LINE), ERASED);
        }
        models
    }

    /// The package, with the signature that `sign` gives for the rest of it.
    pub fn package(&self, sign: impl FnOnce(&[u8]) -> [u8; LINE]) -> Result<Vec<u8>> {
        let models = self.joined();
        let room = SLOT - 2 * LINE;
        ensure!(
            models.len() <= room,
            "the models take {} bytes of flash and a display's slot holds {room}: train smaller \
             ones, or load fewer",
            models.len()
        );
        Ok([&sign(&models)[..], &models].concat())
    }
}
