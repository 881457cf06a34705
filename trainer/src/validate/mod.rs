//! Holds a model file against its float original, and each target against the host.

mod stages;

use crate::cases::Cases;
use crate::graph::Operation;
use crate::model_file::{ModelFile, evaluate};
use crate::reference::{self, Reference};
use crate::score::{Pairs, rounded};
use crate::training::Training;
use anyhow::{Result, ensure};
use offblock_runtime::{Isa, Model};
use serde::Serialize;

/// A forest may differ from its reference by this share of the reference's range, in any row.
const FOREST_TOLERANCE: f64 = 0.001;
/// A network may differ by this share of the reference's standard deviation, as RMS.
const NETWORK_TOLERANCE: f64 = 0.03;
/// Neither is held closer than the rounding of an `f32` allows, where the rows hardly differ.
const ROUNDING: f64 = 1e-5;
/// Nor is a network's chance of a class, which may be next to nothing in every row, held closer than this.
const LEAST_CHANCE: f64 = 1e-4;
/// The tolerance is a share of the outputs' spread, which fewer rows than this do not show.
pub const FEWEST_ROWS: usize = 100;

/// What quantisation did to one output.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// The output.
    pub output: String,
    /// The largest difference from the reference.
    pub max_error: f64,
    /// The root mean square of the differences.
    pub rms_error: f64,
    /// The most that is allowed: for a forest's largest difference, or a network's RMS.
    pub tolerance: f64,
    /// The mean absolute error of the float model, where the data has outcomes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub float_mae: Option<f64>,
    /// That of the quantised model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantised_mae: Option<f64>,
}

/// What was checked, and what was found.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// Whether there is no fault.
    pub passed: bool,
    /// How many self-test vectors were run.
    pub self_test_vectors: usize,
    /// How many rows were compared.
    pub rows: usize,
    /// The instruction sets and processors whose bits were compared.
    pub targets: Vec<String>,
    /// The mean instructions a row on the emulated Cortex-M4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cortex_m4_instructions: Option<u64>,
    /// What computed the float outputs.
    pub reference: Option<String>,
    /// What quantisation cost.
    pub quantisation: Vec<Cost>,
    /// What is wrong.
    pub faults: Vec<String>,
}

impl Verdict {
    /// Runs the self-test, and `rows` singly and as a batch, on each of the host's instruction sets.
    pub fn on_host(file: &ModelFile, rows: &[f32]) -> Result<Self> {
        let model = file.model();
        let mut verdict = Self {
            passed: true,
            self_test_vectors: model.self_test_vectors().count(),
            rows: rows.len() / model.inputs(),
            ..Self::default()
        };
        let mut work = vec![0; model.work_words() + model.outputs()];
        if let Err(fault) = model.self_test(&mut work) {
            verdict.fail(fault.to_string());
        }
        let expected = evaluate(&model, rows)?;
        for isa in Isa::available() {
            let (model, mut singly) = (model.clone().with_isa(isa), vec![0.0; expected.len()]);
            model.evaluate_batch(rows, &mut singly, &mut work[..model.work_words()])?;
            verdict.same_bits(isa.name(), &model, &expected, &[&singly, &evaluate(&model, rows)?]);
        }
        Ok(verdict)
    }

    /// Requires the host's bits from the outputs that the emulated Cortex-M4 gave for `rows`.
    pub fn on_cortex_m4(
        &mut self,
        file: &ModelFile,
        rows: &[f32],
        outputs: &[f32],
        instructions: u64,
    ) -> Result<()> {
        self.same_bits("cortex-m4", &file.model(), &file.evaluate(rows)?, &[outputs]);
        self.cortex_m4_instructions = Some(instructions);
        Ok(())
    }

    /// The first few faults, on one line.
    pub fn summary(&self) -> String {
        let (first, rest) = self.faults.split_at(self.faults.len().min(5));
        let more = (!rest.is_empty()).then(|| format!("; and {} more", rest.len()));
        first.join("; ") + &more.unwrap_or_default()
    }

    fn fail(&mut self, fault: String) {
        self.passed = false;
        self.faults.push(fault);
    }

    fn same_bits(&mut self, target: &str, model: &Model, expected: &[f32], runs: &[&[f32]]) {
        self.targets.push(target.into());
        let differs = |at: usize| {
            runs.iter().any(|run| run.get(at).map(|x| x.to_bits()) != Some(expected[at].to_bits()))
        };
        if let Some(at) = (0..expected.len()).find(|&at| differs(at)) {
            self.fail(format!(
                "{target} gives other bits than the host, first in row {}",
                at / model.outputs() + 1
            ));
        }
    }

    /// Compares the runtime's outputs with those of the float model in `training`.
    pub fn against_reference(
        &mut self,
        file: &ModelFile,
        training: &Training,
        cases: &Cases,
    ) -> Result<()> {
        let (model, graph) = (file.model(), &training.graph);
        let belongs = training.check_belongs(file);
        ensure!(
            (graph.inputs, graph.outputs()) == (model.inputs(), model.outputs()),
            "the training record beside the model file is that of another model"
        );
        let defined = training.original.as_ref().map(|original| original.defined(&cases.rows));
        let rows = defined.as_deref().unwrap_or(&cases.rows);
        ensure!(!rows.is_empty(), "every row has a missing value, which the network does not take");
        let Reference { source, outputs: float } = match &training.original {
            Some(original) => original.evaluate(graph, rows)?,
            None => reference::evaluate(graph, rows)?,
        };
        let quantised = file.evaluate(rows)?;
        self.rows = rows.len() / graph.inputs;
        let is_forest = reference::only_trees(graph).is_some();
        let gives_chances =
            graph.nodes.last().is_some_and(|node| matches!(node.operation, Operation::Softmax(_)));
        let names: Vec<&str> = model.structure().output_names.lines().collect();
        // A network model's outputs repeat for each airport, and are judged together.
        let width = if names.is_empty() { model.outputs() } else { names.len() };
        let mut faults = Vec::new();
        for output in 0..width {
            let column = |values: &'_ [f32]| {
                Vec::from_iter(values.iter().copied().skip(output).step_by(width))
            };
            let pairs = Pairs(column(&quantised).into_iter().zip(column(&float)).collect());
            let extreme = |of: fn(f32, f32) -> f32| {
                pairs
                    .0
                    .iter()
                    .map(|&(ours, theirs)| f64::from(of(ours, theirs)))
                    .fold(f64::MIN, f64::max)
            };
            let max_error = extreme(|ours, theirs| (ours - theirs).abs());
            let range = extreme(|_, x| x) + extreme(|_, x| -x);
            let (error, tolerance) = if is_forest {
                (max_error, FOREST_TOLERANCE * range)
            } else {
                // An output that never changes has no scale but that of all the outputs together.
                let all = || Pairs(float.iter().map(|&x| (x, x)).collect()).spread();
                let spread = if range == 0.0 { all() } else { pairs.spread() };
                let least = if gives_chances { LEAST_CHANCE } else { 0.0 };
                (pairs.rmse(), least.max(NETWORK_TOLERANCE * spread))
            };
            let tolerance = tolerance.max(ROUNDING * extreme(|_, x| x.abs()));
            let name = names.get(output).map_or_else(|| format!("y{output}"), |&name| name.into());
            if error > tolerance || !pairs.rmse().is_finite() {
                let (error, tolerance) = (rounded(error), rounded(tolerance));
                faults.push(format!(
                    "{name} differs from {source} by {error}, past the tolerance of {tolerance}"
                ));
            }
            let mae = |values| {
                let scored: Pairs =
                    column(values).into_iter().zip(column(&cases.outcomes)).collect();
                (!scored.0.is_empty()).then(|| rounded(scored.mae()))
            };
            self.quantisation.push(Cost {
                output: name,
                max_error: rounded(max_error),
                rms_error: rounded(pairs.rmse()),
                tolerance: rounded(tolerance),
                float_mae: mae(&float),
                quantised_mae: mae(&quantised),
            });
        }
        if !faults.is_empty()
            && training.original.is_none()
            && let [cost] = &mut self.quantisation[..]
            && let Some([trees, encodings]) = stages::compare_stages(&model, graph, rows)?
        {
            (cost.max_error, cost.rms_error) = (trees.max_error, trees.rms_error);
            cost.tolerance = trees.tolerance;
            self.quantisation.push(encodings);
            self.reference = Some(format!("{source} on the quantised encodings"));
        } else {
            faults.into_iter().for_each(|fault| self.fail(fault));
            self.reference = Some(source);
        }
        belongs.unwrap_or_else(|fault| self.fail(fault.to_string()));
        Ok(())
    }
}
