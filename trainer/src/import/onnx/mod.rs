//! Turns an ONNX file into a float graph, by running its nodes on one batch of unknown values.

mod builder;
mod call;
mod file;
mod fuse;
mod inputs;
mod machine_learning;
mod operators;
mod tensor;

use crate::graph::{Activation, Graph, Operation, Value};
use crate::reference::Original;
use anyhow::{Context, Result, anyhow, ensure};
use builder::{Builder, MixesRows};
use call::{Call, title};
use file::File;
pub use file::{MOST_BYTES, list_weight_files};
use inputs::{Batch, Input};
use operators::Operator;
use prost::Message;
use std::collections::HashMap;
use std::path::Path;
use tensor::{Kind, Tensor, Term};
use tract_onnx::pb::ModelProto;

/// The most elements in all of a file's tensors together.
const MOST_ELEMENTS: usize = 1 << 24;

/// What an ONNX file holds.
pub struct Network {
    /// The model, for one row.
    pub graph: Graph,
    /// For each of its nodes, the file's node that it comes from.
    pub origins: Vec<String>,
    /// The file itself, to hold the model against.
    pub original: Original,
    /// The names of a row's values, if the file gives them.
    pub input_names: Vec<String>,
    /// The program that wrote the file.
    pub producer: String,
    /// A classifier's classes, in the order of its outputs.
    pub classes: Vec<String>,
    /// The file's outputs that only name the likeliest class. The model leaves them out.
    pub labels: Vec<String>,
}

/// The tensors so far, by name.
#[derive(Default)]
struct Scope<'a> {
    tensors: HashMap<&'a str, Tensor>,
    /// The outputs that are not supported, with the reason.
    lacking: HashMap<&'a str, String>,
    elements: usize,
}

impl<'a> Scope<'a> {
    fn add(&mut self, name: &'a str, tensor: Tensor) -> Result<()> {
        self.elements += tensor.terms.len();
        ensure!(
            self.elements <= MOST_ELEMENTS,
            "its tensors have more than {MOST_ELEMENTS} elements in all; a fixed batch multiplies them"
        );
        let is_new = self.tensors.insert(name, tensor).is_none();
        ensure!(is_new, "`{}` is made twice", name.escape_debug());
        Ok(())
    }

    fn get(&self, name: &str) -> Result<Tensor> {
        self.tensors.get(name).cloned().ok_or_else(|| match self.lacking.get(name) {
            Some(reason) => anyhow!("{reason}"),
            None => anyhow!("`{}` is read, but no earlier node makes it", name.escape_debug()),
        })
    }

    /// Adds the inputs. A row holds each one's values in turn, and this returns its length.
    fn add_inputs(&mut self, inputs: &'a [Input], batch: &Batch) -> Result<usize> {
        let mut width = 0;
        for (input, axis) in inputs.iter().zip(&batch.axes) {
            let inner: usize = input.shape[axis.map_or(0, |axis| axis + 1)..].iter().product();
            let count: usize = input.shape.iter().product();
            let terms = (0..count).map(|at| {
                let index = width + at / inner / batch.rows * inner + at % inner;
                Term::of(Value::INPUT, index, Some((at / inner % batch.rows) as u16))
            });
            self.add(&input.name, Tensor::new(&input.shape, input.kind, terms)?)?;
            width += count / batch.rows;
        }
        Ok(width)
    }

    /// The terms of these tensors, one after the other.
    fn terms<'n>(&self, names: impl Iterator<Item = &'n String>) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for name in names {
            let tensor = self.get(name)?;
            ensure!(tensor.kind != Kind::Missing, "IsNaN is not supported as an output");
            terms.extend(&*tensor.terms);
            ensure!(terms.len() <= MOST_ELEMENTS, "it has too many outputs");
        }
        Ok(terms)
    }
}

/// The terms that each row of the batch gives, and where each of `terms` lies among all rows' outputs.
fn by_row(terms: &[Term], rows: usize) -> Result<(Vec<Term>, Vec<usize>)> {
    let (mut each, mut places) = (vec![Vec::new(); rows], Vec::new());
    for term in terms {
        let row =
            term.row.context("an output that does not depend on the input is not supported")?;
        places.push(usize::from(row) * (terms.len() / rows) + each[usize::from(row)].len());
        each[usize::from(row)].push(*term);
    }
    ensure!(!terms.is_empty(), "its outputs are empty");
    let same = |row: &Vec<Term>| row.iter().map(Term::key).eq(each[0].iter().map(Term::key));
    ensure!(each.iter().all(same), MixesRows);
    Ok((each.swap_remove(0), places))
}

fn trace(file: &File, inputs: &[Input], batch: &Batch) -> Result<Network> {
    let mut scope = Scope::default();
    let mut builder = Builder::new(scope.add_inputs(inputs, batch)?);
    for constant in &file.graph.initializer {
        let named = || format!("the weights `{}`", constant.name.escape_debug());
        scope.add(&constant.name, Tensor::read(constant).with_context(named)?)?;
    }
    for node in &file.graph.node {
        // Exporters may only number their nodes, but weights have the user's names.
        let weights = node.input.get(1).filter(|name| name.contains("weight"));
        let weights = weights.map(|name| format!(", with `{}`", name.escape_debug()));
        builder.origin = title(node) + &weights.unwrap_or_default();
        let mut run = || {
            let read = |name: &String| (!name.is_empty()).then(|| scope.get(name)).transpose();
            let inputs = node.input.iter().map(read).collect::<Result<_>>()?;
            let operator = Operator::named(&node.op_type).context("it is not supported")?;
            operator.apply(&mut builder, Call::new(node, file.opset, inputs))
        };
        let mut outputs = run().with_context(|| title(node))?.into_iter();
        for (at, name) in node.output.iter().enumerate() {
            match outputs.next() {
                _ if name.is_empty() => {}
                Some(tensor) => scope.add(name, tensor)?,
                None => {
                    let role = match &*node.op_type {
                        "LSTM" => "`Y_c`".into(),
                        "MaxPool" => "`Indices`".into(),
                        _ => at.to_string(),
                    };
                    let reason = format!("the output {role} of {} is not supported", title(node));
                    scope.lacking.insert(name, reason);
                }
            }
        }
    }

    let outputs = scope.terms(file.graph.output.iter().map(|output| &output.name))?;
    let (outputs, output_places) = by_row(&outputs, batch.rows)?;
    builder.origin = "the outputs' scaling".into();
    let mut output = builder.arrange(&outputs)?;
    if builder.graph.maker(output).is_none_or(|it| matches!(it.operation, Operation::Slice { .. }))
    {
        output = builder.push(Operation::Add(Activation::Identity), &[output])?;
    }
    let Builder { graph, origins, filled, .. } = builder;
    let (graph, origins) = fuse::fuse(graph, origins, output);
    let input_places = scope.terms(inputs.iter().map(|input| &input.name))?;
    let input_places = input_places
        .iter()
        .filter_map(|term| Some(usize::from(term.row?) * graph.inputs + term.place?.index()));
    let original = Original {
        onnx: ModelProto { graph: Some(file.graph.clone()), ..file.model.clone() }.encode_to_vec(),
        batch: batch.rows,
        input_places: input_places.collect(),
        output_places,
        filled,
    };
    Ok(Network {
        input_names: input_names(file, inputs, graph.inputs),
        graph,
        origins,
        original,
        producer: format!("{} {}", file.model.producer_name, file.model.producer_version),
        classes: file.classifier.classes.clone(),
        labels: file.classifier.labels.clone(),
    })
}

/// The inputs' names where each is one column, or the names that our own export notes.
fn input_names(file: &File, inputs: &[Input], width: usize) -> Vec<String> {
    let noted = file.model.metadata_props.iter().find(|property| property.key == "inputs");
    let noted = noted.map(|property| property.value.lines().map(str::to_owned).collect());
    let columns = (width > 1).then(|| inputs.iter().map(|input| input.name.clone()).collect());
    let mut names = [noted, columns].into_iter().flatten();
    names.find(|names: &Vec<String>| names.len() == width).unwrap_or_default()
}

impl Network {
    /// Reads an ONNX file's `bytes`. Any external weights lie in `folder`.
    pub fn read(bytes: &[u8], folder: &Path) -> Result<Self> {
        let mut file = File::decode(bytes, folder)?;
        let inputs = inputs::fix(&mut file.graph)?;
        let mut outcome = Err(anyhow!(MixesRows));
        for batch in inputs::batches(&inputs)? {
            outcome = trace(&file, &inputs, &batch);
            if !outcome.as_ref().is_err_and(|fault| fault.is::<MixesRows>()) {
                return outcome;
            }
        }
        let dynamic = inputs.iter().find_map(|input| input.dynamic.as_ref());
        let (axis, name) = dynamic.cloned().unwrap_or_default();
        outcome.context(inputs::dynamic_shape(axis, &name))
    }
}
