//! Turns a float graph into a model file: quantises each operator, folds scaling into the layer
//! that follows it, and places the buffers.

mod filters;
mod forest;
mod images;
mod lower;
mod matrix;
mod perceptron;
mod plan;
mod weights;

use crate::graph::{Graph, Operation};
use crate::model_file::ModelFile;
use anyhow::{Result, ensure};
pub use forest::Trees;
use offblock_runtime::format::{self, BLOCK, Header, Section, Step, Structure, WEIGHTS_AT};
use weights::Weights;

/// A model evaluates a block of rows at once if that takes no more words than a core's cache holds.
const MOST_BLOCK_WORDS: usize = 256 * 1024;
/// The most self-test vectors in a file, and the most words that they take beyond the first.
const SELF_TEST: (usize, usize) = (8, 1024);

/// What a model file says about its program.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// The kind of model.
    pub kind: String,
    /// The inputs' names, or none.
    pub input_names: Vec<String>,
    /// The outputs' names, or none.
    pub output_names: Vec<String>,
    /// The application section.
    pub application: Vec<u8>,
    /// The provenance, as JSON.
    pub provenance: String,
}

/// A quantised program with its memory plan, ready to be labelled and written.
pub struct Program {
    inputs: usize,
    outputs: usize,
    weights: Weights,
    steps: Vec<Step>,
    work_words: u32,
    blocks: bool,
    self_test_inputs: Vec<f32>,
}

impl Program {
    /// Compiles `graph`. The `calibration` rows show the range of each value, and a few of them
    /// become the self-test vectors.
    pub fn compile(graph: &Graph, calibration: &[f32]) -> Result<Self> {
        Self::compile_with(graph, calibration, Trees::Fastest)
    }

    /// The same, with this encoding of any `trees`.
    pub fn compile_with(graph: &Graph, calibration: &[f32], trees: Trees) -> Result<Self> {
        ensure!(calibration.len() >= graph.inputs, "quantisation needs at least one row");
        let mut weights = Weights::default();
        let lowered = lower::graph(graph, calibration, trees, &mut weights)?;
        let (steps, work_words) = plan::place(&lowered, graph)?;

        let (inputs, outputs) = (graph.inputs, graph.outputs());
        let rows = calibration.chunks_exact(inputs);
        let vectors = (SELF_TEST.1 / (inputs + outputs)).clamp(1, SELF_TEST.0);
        let self_test_inputs =
            rows.clone().step_by(rows.len().div_ceil(vectors)).flatten().copied().collect();
        // A slice of one row is no slice of a block.
        let sliced =
            graph.nodes.iter().any(|node| matches!(node.operation, Operation::Slice { .. }));
        let blocks =
            !sliced && (work_words as usize + inputs + outputs) * BLOCK <= MOST_BLOCK_WORDS;
        Ok(Self { inputs, outputs, weights, steps, work_words, blocks, self_test_inputs })
    }

    /// The model file. Its self-test vectors hold what the runtime gives for their inputs.
    pub fn file(&self, labels: &Labels) -> Result<ModelFile> {
        let outputs = self.assemble(labels, &[])?.evaluate(&self.self_test_inputs)?;
        let rows = self.self_test_inputs.chunks(self.inputs).zip(outputs.chunks(self.outputs));
        let vectors: Vec<f32> = rows.flat_map(|(input, output)| [input, output].concat()).collect();
        self.assemble(labels, &vectors)
    }

    fn assemble(&self, labels: &Labels, self_test: &[f32]) -> Result<ModelFile> {
        let mut weights = self.weights.clone();
        let self_test: Section = weights.section(self_test)?;
        let weights = weights.finish();
        let mut program = Vec::new();
        self.steps.iter().try_for_each(|step| postcard::to_extend(step, &mut program))?;
        let structure = postcard::to_vec(&Structure {
            kind: &labels.kind,
            inputs: self.inputs.try_into()?,
            outputs: self.outputs.try_into()?,
            input_names: &labels.input_names.join("\n"),
            output_names: &labels.output_names.join("\n"),
            work_words: self.work_words,
            blocks: self.blocks,
            program: &program,
            self_test,
            application: &labels.application,
            provenance: &labels.provenance,
        })?;
        let header = Header {
            magic: format::MAGIC,
            version: format::VERSION,
            checksum: 0,
            length: (WEIGHTS_AT + weights.len() * 4 + structure.len()).try_into()?,
            weight_words: weights.len().try_into()?,
        };
        let mut bytes = bytemuck::bytes_of(&header).to_vec();
        bytes.resize(WEIGHTS_AT, 0);
        bytes.extend_from_slice(bytemuck::cast_slice(&weights));
        bytes.extend(structure);
        format::seal(&mut bytes);
        ModelFile::new(&bytes)
    }
}
