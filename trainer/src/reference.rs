//! A float graph's outputs from code that is not ours: tract for networks, LightGBM for trees.
//! A build without one of them uses the graph's own plain evaluation, and says so.

use crate::graph::{Boosted, Graph, Operation, Value};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Outputs to hold the runtime against.
pub struct Reference {
    /// What computed them.
    pub source: String,
    /// A row for each input row.
    pub outputs: Vec<f32>,
}

#[cfg(not(all(feature = "learn", feature = "onnx")))]
fn own(graph: &Graph, rows: &[f32], lacking: &str) -> Result<Reference> {
    let source = format!("offblock's float evaluation (this build lacks {lacking})");
    Ok(Reference { source, outputs: graph.evaluate(rows) })
}

fn network(graph: &Graph, rows: &[f32]) -> Result<Reference> {
    #[cfg(not(feature = "onnx"))]
    return own(graph, rows, "tract");
    #[cfg(feature = "onnx")]
    {
        let outputs = crate::onnx::evaluate(&crate::onnx::export(graph, &[]), graph.inputs, rows)?;
        Ok(Reference { source: "tract".into(), outputs })
    }
}

/// The ONNX file that a network was imported from. The network is held against this, and not
/// against the graph that we read in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Original {
    /// The file, with its weights inside and its shapes fixed.
    pub onnx: Vec<u8>,
    /// The rows that it takes at once.
    pub batch: usize,
    /// Where each element of its inputs lies in a batch of rows.
    pub input_places: Vec<usize>,
    /// The same for its outputs.
    pub output_places: Vec<usize>,
    /// The inputs for which it fills in a missing value.
    pub filled: Vec<usize>,
}

impl Original {
    /// Checks one that was read from a file, beside `graph`.
    pub fn check(&self, graph: &Graph) -> Result<()> {
        let fits = |places: &[usize], width: usize| {
            Some(places.len()) == self.batch.checked_mul(width)
                && places.iter().all(|&place| place < places.len())
        };
        let fits = fits(&self.input_places, graph.inputs)
            && fits(&self.output_places, graph.outputs())
            && self.filled.iter().all(|&input| input < graph.inputs);
        ensure!(self.batch > 0 && fits, "its ONNX file does not fit its graph");
        Ok(())
    }

    /// The rows that it has an answer for: finite ones, but for the values that it fills in.
    pub fn defined(&self, rows: &[f32]) -> Vec<f32> {
        let mut fills = vec![false; self.input_places.len() / self.batch];
        self.filled.iter().for_each(|&input| fills[input] = true);
        let takes = |(x, &fills): (&f32, &bool)| x.is_finite() || (x.is_nan() && fills);
        let defined = rows.chunks(fills.len()).filter(|row| row.iter().zip(&fills).all(takes));
        defined.flatten().copied().collect()
    }

    /// What tract makes of it. `graph` is what we read in it.
    #[cfg(not(feature = "onnx"))]
    pub fn evaluate(&self, graph: &Graph, rows: &[f32]) -> Result<Reference> {
        own(graph, rows, "tract")
    }

    /// What tract makes of it. `graph` is what we read in it.
    #[cfg(feature = "onnx")]
    pub fn evaluate(&self, graph: &Graph, rows: &[f32]) -> Result<Reference> {
        use crate::onnx::optimize_model;
        use anyhow::Context;
        use rayon::prelude::*;
        use tract_onnx::prelude::*;
        let plan = || optimize_model(onnx().model_for_read(&mut &*self.onnx)?)?.into_runnable();
        let plan = plan().context("tract cannot evaluate the ONNX file to check the model")?;
        let run = |rows: &[f32]| {
            // A last batch that is short repeats its rows.
            let mut values = self.input_places.iter().map(|place| rows[place % rows.len()]);
            let mut inputs = tvec![];
            for input in 0..plan.model().inputs.len() {
                let fact = plan.model().input_fact(input)?;
                let shape = fact.shape.as_concrete().context("an input's shape is not fixed")?;
                let values = Vec::from_iter(values.by_ref().take(shape.iter().product()));
                let tensor = Tensor::from_shape(shape, &values)?;
                inputs.push(tensor.cast_to_dt(fact.datum_type)?.into_owned().into());
            }
            let mut results = Vec::<f32>::new();
            for result in plan.run(inputs)? {
                results.extend(result.cast_to::<f32>()?.to_plain_array_view::<f32>()?.iter());
            }
            let mut outputs = vec![0.0; self.output_places.len()];
            ensure!(results.len() == outputs.len(), "tract gives outputs of another shape");
            self.output_places.iter().zip(results).for_each(|(&place, x)| outputs[place] = x);
            outputs.truncate(rows.len() / graph.inputs * graph.outputs());
            Ok(outputs)
        };
        let batches: Vec<Vec<f32>> =
            rows.par_chunks(self.input_places.len()).map(run).collect::<Result<_>>()?;
        Ok(Reference { source: "tract, on the ONNX file".into(), outputs: batches.concat() })
    }
}

/// The ensembles of a graph that holds nothing but them and their objective's last step.
pub fn only_trees(graph: &Graph) -> Option<&[Boosted]> {
    let first = graph.nodes.first()?;
    let Operation::Forest(parts) = &first.operation else { return None };
    let alone = graph.nodes.len() == 1 || parts.iter().all(|part| part.ensemble.finish.is_some());
    (alone && first.sources == [Value::INPUT]).then_some(parts)
}

#[cfg(not(feature = "learn"))]
fn trees(parts: &[Boosted], rows: &[f32]) -> Result<Reference> {
    let mut graph = Graph::new(parts[0].ensemble.inputs());
    graph.push(Operation::Forest(parts.to_vec()), &[Value::INPUT]);
    own(&graph, rows, "LightGBM")
}

#[cfg(feature = "learn")]
fn trees(parts: &[Boosted], rows: &[f32]) -> Result<Reference> {
    use crate::lightgbm::{Booster, TextModel};
    use rayon::prelude::*;
    let width = parts[0].ensemble.inputs();
    let predict = |part: &Boosted| {
        Booster::from_model(&TextModel::parse(&part.ensemble.text)?)?.predict(rows, width)
    };
    let predictions: Vec<Vec<f64>> = parts.par_iter().map(predict).collect::<Result<_>>()?;
    let mut outputs = Vec::new();
    for (index, row) in rows.chunks(width).enumerate() {
        for (Boosted { ensemble, base }, predictions) in parts.iter().zip(&predictions) {
            // LightGBM leaves the initial score to its caller.
            let base = base.map(|at| row[at]).filter(|base| !base.is_nan()).unwrap_or(0.0);
            let predictions = &predictions[index * ensemble.outputs..][..ensemble.outputs];
            outputs.extend(predictions.iter().map(|&prediction| prediction as f32 + base));
        }
    }
    Ok(Reference { source: "LightGBM".into(), outputs })
}

/// The reference outputs of `graph` for rows that lie one after the other.
pub fn evaluate(graph: &Graph, rows: &[f32]) -> Result<Reference> {
    match only_trees(graph) {
        #[cfg(not(feature = "learn"))]
        Some(_) => return own(graph, rows, "LightGBM"),
        #[cfg(feature = "learn")]
        Some(parts) => return trees(parts, rows),
        None => {}
    }
    let Some(last) = graph.maker(graph.output()) else { return network(graph, rows) };
    match (&last.operation, last.sources[0]) {
        (Operation::Forest(parts), encodings) => {
            let encoders =
                Graph { inputs: graph.inputs, nodes: graph.nodes[..encodings.0].to_vec() };
            let encodings = network(&encoders, rows)?;
            let Reference { source, outputs } = trees(parts, &encodings.outputs)?;
            Ok(Reference { source: format!("{}, then {source}", encodings.source), outputs })
        }
        _ => network(graph, rows),
    }
}
