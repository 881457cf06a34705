//! Writes a float graph as ONNX, and evaluates ONNX with tract.

mod builder;
mod forest;
mod image;
mod sequence;
mod tract;

use crate::graph::{Activation, Graph, Linear, Operation};
use anyhow::Result;
use builder::Attribute::Int;
use builder::Builder;
use prost::Message;
pub(crate) use tract::optimize_model;
use tract_onnx::prelude::*;

impl Builder {
    fn activate(&mut self, activation: Activation, x: String) -> String {
        let operator = match activation {
            Activation::Identity => return x,
            Activation::Relu => "Relu",
            Activation::Sigmoid => "Sigmoid",
            Activation::Tanh => "Tanh",
            Activation::Exp => "Exp",
        };
        self.node(operator, &[&x], [])
    }

    /// The product for each packed vector of `x`, as a table of vectors.
    fn linear(&mut self, linear: &Linear, x: &str) -> String {
        let vectors = self.reshape(x, &[linear.inputs()]);
        let weights = self.floats(&[linear.inputs(), linear.outputs()], &linear.weights);
        let bias = self.floats(&[linear.outputs()], &linear.bias);
        self.node("Gemm", &[&vectors, &weights, &bias], [])
    }

    /// `x`, with `fill` where it is NaN.
    fn filled(&mut self, x: &str, fill: &[f32]) -> String {
        let (missing, fill) = (self.node("IsNaN", &[x], []), self.floats(&[fill.len()], fill));
        self.node("Where", &[&missing, &fill, x], [])
    }

    fn slice(&mut self, x: &str, axis: i64, from: usize, length: usize) -> String {
        let [from, to, axis] =
            [from as i64, (from + length) as i64, axis].map(|number| self.ints(&[number]));
        self.node("Slice", &[x, &from, &to, &axis], [])
    }

    /// `whole` is the length of the first source.
    fn operation(&mut self, operation: &Operation, sources: &[&str], whole: usize) -> String {
        match operation {
            Operation::Rescale(scalings) => {
                let width = [scalings.len()];
                let vectors = self.reshape(sources[0], &width);
                let filled =
                    self.filled(&vectors, &Vec::from_iter(scalings.iter().map(|by| by.fill)));
                let gain = self.floats(&width, &Vec::from_iter(scalings.iter().map(|by| by.gain)));
                let offset =
                    self.floats(&width, &Vec::from_iter(scalings.iter().map(|by| by.offset)));
                let scaled = self.node("Mul", &[&filled, &gain], []);
                self.node("Add", &[&scaled, &offset], [])
            }
            Operation::Dense(linear, activation) => {
                let product = self.linear(linear, sources[0]);
                self.activate(*activation, product)
            }
            Operation::Forest(parts) => self.forest(parts, sources[0]),
            &Operation::Slice { from, width } => {
                let rows = self.reshape(sources[0], &[whole]);
                self.slice(&rows, 1, from, width)
            }
            Operation::Recurrent(layer) => self.recurrent(layer, sources[0], whole),
            Operation::Mix { adjacency, width } => {
                let nodes = adjacency.len().isqrt();
                let (adjacency, tables) = (
                    self.floats(&[nodes, nodes], adjacency),
                    self.reshape(sources[0], &[nodes, *width]),
                );
                self.node("MatMul", &[&adjacency, &tables], [])
            }
            Operation::Attention(layer) => self.attention(layer, sources[0]),
            &Operation::Softmax(width) => {
                let vectors = self.reshape(sources[0], &[width]);
                self.node("Softmax", &[&vectors], [("axis", Int(1))])
            }
            &Operation::Join([left, right]) => {
                let (left, right) =
                    (self.reshape(sources[0], &[left]), self.reshape(sources[1], &[right]));
                self.node("Concat", &[&left, &right], [("axis", Int(1))])
            }
            Operation::Convolve(layer) => self.convolve(layer, sources[0], sources.get(1).copied()),
            &Operation::Pool { image, window, pooling } => {
                self.pool(image, window, pooling, sources[0])
            }
            &Operation::Add(activation) => {
                let mut sum = self.reshape(sources[0], &[whole]);
                if let Some(y) = sources.get(1) {
                    let y = self.reshape(y, &[whole]);
                    sum = self.node("Add", &[&sum, &y], []);
                }
                self.activate(activation, sum)
            }
            &Operation::Transpose { rows, columns } => {
                let tables = self.reshape(sources[0], &[rows, columns]);
                self.transpose(&tables, &[0, 2, 1])
            }
            Operation::Multiply => {
                let (x, y) =
                    (self.reshape(sources[0], &[whole]), self.reshape(sources[1], &[whole]));
                self.node("Mul", &[&x, &y], [])
            }
            Operation::Blend { weights, constant } => {
                let (x, weights) =
                    (self.reshape(sources[0], &[whole]), self.floats(&[whole], weights));
                let weighed = self.node("Mul", &[&x, &weights], []);
                let y = match sources.get(1) {
                    Some(y) => self.reshape(y, &[whole]),
                    None => self.floats(&[whole], constant),
                };
                self.node("Add", &[&weighed, &y], [])
            }
        }
    }
}

/// The ONNX model of `graph`: `features` in, `forecast` out, each with a row for each of a batch.
/// `metadata` become its properties.
pub fn export(graph: &Graph, metadata: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(graph.inputs);
    let mut names = vec![builder::INPUT.to_owned()];
    for node in &graph.nodes {
        let sources: Vec<&str> =
            node.sources.iter().map(|source| names[source.0].as_str()).collect();
        let result = builder.operation(&node.operation, &sources, graph.width(node.sources[0]));
        names.push(result);
    }
    builder.finish(&names[graph.nodes.len()], graph.outputs(), metadata).encode_to_vec()
}

/// What tract makes of an exported network, for rows of `inputs` values.
pub fn evaluate(onnx: &[u8], inputs: usize, rows: &[f32]) -> Result<Vec<f32>> {
    let batch = ((1 << 16) / inputs).clamp(1, (rows.len() / inputs).max(1));
    let model = tract_onnx::onnx().model_for_read(&mut &*onnx)?;
    let model = model.with_input_fact(0, f32::fact([batch, inputs]).into())?;
    let model = model.with_output_fact(0, InferenceFact::default())?;
    let plan = optimize_model(model)?.into_runnable()?;
    let mut outputs = Vec::new();
    for rows in rows.chunks(batch * inputs) {
        let mut padded = rows.to_vec();
        padded.resize(batch * inputs, 0.0);
        let results = plan.run(tvec![Tensor::from_shape(&[batch, inputs], &padded)?.into()])?;
        let results = results[0].to_plain_array_view::<f32>()?;
        outputs.extend(results.iter().take(results.len() / batch * (rows.len() / inputs)));
    }
    Ok(outputs)
}
