//! What scikit-learn's exporter takes from the domain `ai.onnx.ml`: scalers and imputers, which
//! become plain operators, and a classifier's labels, which give way to its chances.

use super::call::{Call, title};
use super::tensor::Tensor;
use anyhow::{Context, Result, ensure};
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{AttributeProto, GraphProto, NodeProto, TensorProto};

const DOMAIN: &str = "ai.onnx.ml";

/// What was learned of a classifier's outputs.
#[derive(Default)]
pub struct Classifier {
    /// The class that each chance belongs to.
    pub classes: Vec<String>,
    /// The outputs that only name the likeliest class.
    pub labels: Vec<String>,
}

/// The nodes that make `name`, from the last back, each by way of its data input.
fn ancestors<'g>(graph: &'g GraphProto, mut name: &'g str) -> impl Iterator<Item = &'g NodeProto> {
    graph.node.iter().rev().filter(move |node| {
        let makes = node.output.first().is_some_and(|output| output == name);
        if makes {
            let data = usize::from(node.op_type == "ArrayFeatureExtractor");
            name = node.input.get(data).map_or("", |input| input);
        }
        makes
    })
}

fn classes(graph: &GraphProto, node: &NodeProto) -> Result<Vec<String>> {
    let numbers = |all: Vec<i64>| all.iter().map(i64::to_string).collect();
    if node.op_type == "ZipMap" {
        let call = Call::new(node, 0, Vec::new());
        let (words, ints) = (call.words("classlabels_strings")?, call.ints("classlabels_int64s")?);
        call.finish()?;
        return Ok(words.or(ints.map(numbers)).unwrap_or_default());
    }
    Ok(match graph.initializer.iter().find(|it| Some(&it.name) == node.input.first()) {
        Some(table) if table.string_data.is_empty() => numbers(Tensor::read(table)?.integers()),
        Some(table) => {
            table.string_data.iter().map(|it| String::from_utf8_lossy(it).into()).collect()
        }
        None => Vec::new(),
    })
}

/// Makes a classifier's chances its outputs: without the map around them, and without the label.
pub fn keep_chances(graph: &mut GraphProto) -> Result<Classifier> {
    const MOVES: [&str; 5] = ["Identity", "Cast", "Reshape", "Squeeze", "ArrayFeatureExtractor"];
    let (mut found, mut outputs) = (Classifier::default(), Vec::new());
    for mut output in graph.output.clone() {
        let mut chain = ancestors(graph, &output.name);
        let mut table = None;
        let maker = chain.find(|node| {
            table = table.or(Some(*node).filter(|node| node.op_type == "ArrayFeatureExtractor"));
            !MOVES.contains(&&*node.op_type)
        });
        let named = |node| classes(graph, node).with_context(|| title(node));
        match maker.map(|node| (&*node.op_type, node)) {
            Some(("ArgMax" | "Binarizer", _)) => {
                found.classes = table.map_or(Ok(found.classes), named)?;
                found.labels.push(output.name.clone());
            }
            Some(("ZipMap", node)) => {
                found.classes = named(node)?;
                let chances = node.input.first().cloned().unwrap_or_default();
                drop(chain);
                output.name = chances;
                outputs.push(output);
            }
            _ => {
                drop(chain);
                outputs.push(output)
            }
        }
    }
    ensure!(
        !outputs.is_empty() || found.labels.is_empty(),
        "the operator ArgMax is not supported: export the scores too, and not only the label"
    );
    graph.output = outputs;
    Ok(found)
}

/// Plain nodes that do what a node does. Their constants are added to `constants`.
pub fn plain(call: Call, constants: &mut Vec<TensorProto>) -> Result<Vec<NodeProto>> {
    let node = call.node;
    let (DOMAIN, [x, rest @ ..], [y]) = (&*node.domain, &node.input[..], &node.output[..]) else {
        return Ok(vec![node.clone()]);
    };
    let part = |role: &str| format!("{y}/{role}");
    let step = |operator: &str, inputs: &[&String], output: &String, int: Option<(&str, i64)>| {
        let attribute = int.map(|(name, i)| AttributeProto {
            name: name.into(),
            r#type: AttributeType::Int as i32,
            i,
            ..Default::default()
        });
        NodeProto {
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.clone()).collect(),
            output: vec![output.clone()],
            attribute: attribute.into_iter().collect(),
            ..Default::default()
        }
    };
    let mut constant = |name: &str| {
        let float_data = call.floats(name)?.with_context(|| format!("`{name}` is missing"))?;
        let (dims, data_type) = (vec![float_data.len() as i64], DataType::Float as i32);
        let name = part(name);
        let tensor = TensorProto { dims, data_type, float_data, ..Default::default() };
        constants.push(TensorProto { name: name.clone(), ..tensor });
        anyhow::Ok(name)
    };
    let nodes = match (&*node.op_type, rest) {
        ("Scaler", []) => vec![
            step("Cast", &[x], &part("floats"), Some(("to", DataType::Float as i64))),
            step("Sub", &[&part("floats"), &constant("offset")?], &part("centred"), None),
            step("Mul", &[&part("centred"), &constant("scale")?], y, None),
        ],
        ("Imputer", []) => {
            let replaced = call.float("replaced_value_float")?.unwrap_or(0.0);
            ensure!(
                replaced.is_nan(),
                "`replaced_value_float` = {replaced} is not supported, only NaN"
            );
            vec![
                step("IsNaN", &[x], &part("missing"), None),
                step("Where", &[&part("missing"), &constant("imputed_value_floats")?, x], y, None),
            ]
        }
        ("ArrayFeatureExtractor", [columns]) => {
            let listed = constants.iter().any(|it| it.name == *columns && it.dims.len() == 1);
            ensure!(listed, "its indices are supported only as a constant list");
            vec![step("Gather", &[x, columns], y, Some(("axis", -1)))]
        }
        _ => return Ok(vec![node.clone()]),
    };
    call.finish().map(|()| nodes)
}
