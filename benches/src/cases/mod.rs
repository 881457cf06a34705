//! The models that are timed, each with real rows: the shipped ones, and smaller, larger and
//! odder ones of each kind.

pub mod forests;
pub mod networks;
mod sample;

use anyhow::Result;
use offblock::compile::{Labels, Program, Trees};
use offblock::graph::{Boosted, Graph, Operation};
use offblock::model_file::ModelFile;
use offblock::training::{Trained, Training};
pub use sample::{SAMPLE, Sample};
use std::path::{Path, PathBuf};

/// A model with rows to run it on.
pub struct Case {
    pub model: Trained,
    /// Their number is a power of two, so that batches divide them.
    pub rows: Vec<f32>,
}

/// A case that is made only if it is asked for.
pub struct Entry {
    pub name: &'static str,
    /// How many times as fast as its fastest peer it should be, for one row and for a batch.
    pub targets: [f64; 2],
    pub make: fn(&Sample) -> Result<Case>,
}

impl Entry {
    /// A shape that is not shipped, which should be slower than no peer.
    const fn other(name: &'static str, make: fn(&Sample) -> Result<Case>) -> Self {
        Self { name, targets: [1.0; 2], make }
    }
}

pub fn shipped_path(kind: &str) -> PathBuf {
    Path::new("models").join(kind).with_extension("obm")
}

fn shipped(kind: &str) -> Result<Trained> {
    let path = shipped_path(kind);
    Ok(Trained { file: ModelFile::read(&path)?, training: Training::read(&path)? })
}

impl Case {
    /// A shipped model, with at most `most` of the rows that its training kept.
    fn shipped(kind: &str, most: usize) -> Result<Self> {
        let model = shipped(kind)?;
        let (rows, inputs) = (model.training.rows(), model.training.graph.inputs);
        let rows = rows[..inputs << (rows.len() / inputs).min(most).ilog2()].to_vec();
        Ok(Self { model, rows })
    }

    /// Compiles `graph`, calibrated on its rows.
    fn new(graph: Graph, rows: Vec<f32>) -> Result<Self> {
        let file = Program::compile(&graph, &rows)?.file(&Labels::default())?;
        let training = Training::new(&file, graph, &rows, Vec::new(), serde_json::Value::Null);
        Ok(Self { model: Trained { file, training }, rows })
    }

    /// Its file with this encoding of its `trees`.
    pub fn encoded(&self, trees: Trees) -> Result<ModelFile> {
        Program::compile_with(&self.model.training.graph, &self.rows, trees)?
            .file(&Labels::default())
    }

    pub fn inputs(&self) -> usize {
        self.model.training.graph.inputs
    }

    /// Its ensembles, if it is nothing but trees.
    pub fn forest(&self) -> Option<&[Boosted]> {
        let [node] = &self.model.training.graph.nodes[..] else { return None };
        if let Operation::Forest(parts) = &node.operation { Some(parts) } else { None }
    }
}
