//! How far a training has come, and the file from which an interrupted one resumes.

use crate::output;
use crate::terminal::log_line;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAGIC: &[u8] = b"offblock checkpoint\n";
/// Writing less often than every epoch spares the disk when epochs are short.
const BETWEEN_WRITES: Duration = Duration::from_secs(5);

/// A training between two epochs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// The parameters, then the optimiser's two moments of each.
    pub state: Vec<f32>,
    /// The parameters after the best epoch so far.
    pub best: Vec<f32>,
    /// The held-out loss after each epoch.
    pub curve: Vec<f32>,
    /// Epochs of settling that are done.
    pub settled: usize,
}

/// Where a training keeps its [`Stage`], if anywhere.
pub struct Checkpoint {
    path: Option<PathBuf>,
    /// Of all that decides the training's course.
    fingerprint: flate2::Crc,
    due: Instant,
}

impl Checkpoint {
    /// `settings` must tell the network from any other.
    pub fn new(path: Option<&Path>, settings: &serde_json::Value) -> Self {
        let fingerprint = crate::learn::fingerprint(&[], settings);
        Self { path: path.map(Path::to_owned), fingerprint, due: Instant::now() }
    }

    /// The stage that the same training, of which `course` is the rest, has reached before.
    pub(super) fn resume(&mut self, course: &str) -> Result<Option<Stage>> {
        self.fingerprint.update(course.as_bytes());
        let Some(path) = self.path.as_ref().filter(|path| path.exists()) else { return Ok(None) };
        let read = || {
            let bytes = std::fs::read(path)?;
            let (body, sum) = bytes.split_last_chunk().context("it is cut short")?;
            anyhow::ensure!(*sum == checksum(body), "it is damaged");
            let body = body.strip_prefix(MAGIC).context("it is something else")?;
            let (fingerprint, stage) = postcard::take_from_bytes::<u32>(body)?;
            let is_ours = fingerprint == self.fingerprint.sum();
            anyhow::Ok(is_ours.then(|| postcard::from_bytes::<Stage>(stage)).transpose()?)
        };
        let stage = read()
            .with_context(|| format!("{} is not a checkpoint: move it away", path.display()))?;
        if let Some(Stage { curve, settled, .. }) = &stage {
            log_line!("resuming after epoch {} from {}", curve.len() + settled, path.display());
        }
        Ok(stage)
    }

    /// Writes `stage`, unless another has just been written.
    pub(super) fn keep(&mut self, stage: &Stage) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| Instant::now() >= self.due) else {
            return Ok(());
        };
        let mut bytes = MAGIC.to_vec();
        postcard::to_extend(&(self.fingerprint.sum(), stage), &mut bytes)?;
        bytes.extend(checksum(&bytes));
        self.due = Instant::now() + BETWEEN_WRITES;
        output::write(path, &bytes)
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
