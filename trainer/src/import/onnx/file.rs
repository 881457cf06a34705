//! Reads an ONNX file, and leaves of it one graph of plain operators with its weights inside.

use super::call::{Call, title};
use super::machine_learning::{self, Classifier};
use super::operators::Operator;
use super::tensor::{Kind, Tensor, elements, sizes};
use anyhow::{Context, Result, anyhow, bail, ensure};
use prost::Message;
use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use tract_onnx::data_resolver::{FopenDataResolver, ModelDataResolver};
use tract_onnx::pb::tensor_proto::{DataLocation, DataType};
use tract_onnx::pb::{GraphProto, ModelProto, TensorProto, type_proto};
use tract_onnx::prelude::DatumType;

/// The largest file, with the weights that lie beside it.
pub const MOST_BYTES: usize = 32 << 20;
const MOST_NODES: usize = 4096;
/// The operator sets whose specification the operators follow.
const OPSETS: std::ops::RangeInclusive<i64> = 9..=29;

pub struct File {
    /// All but the graph.
    pub model: ModelProto,
    pub graph: GraphProto,
    pub opset: i64,
    pub classifier: Classifier,
}

pub fn is_default(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// Drops the nodes and constants that no output needs.
fn prune(graph: &mut GraphProto) {
    let mut needed: HashSet<String> = graph.output.iter().map(|it| it.name.clone()).collect();
    graph.node.reverse();
    graph.node.retain(|node| {
        let is_needed = node.output.iter().any(|name| !name.is_empty() && needed.contains(name));
        needed.extend(node.input.iter().filter(|_| is_needed).cloned());
        is_needed
    });
    graph.node.reverse();
    // Older exporters list the constants among the inputs.
    let constants: HashSet<&str> = graph.initializer.iter().map(|it| &*it.name).collect();
    graph.input.retain(|input| !constants.contains(&*input.name));
    graph.initializer.retain(|constant| needed.contains(&constant.name));
}

/// Moves a tensor's values in from a file in `folder`, if `room` bytes hold them.
fn take_in(tensor: &mut TensorProto, folder: &str, room: &mut usize) -> Result<()> {
    Kind::of(tensor.data_type.into())?;
    let each = DatumType::try_from(DataType::try_from(tensor.data_type)?)?.size_of();
    let length = elements(&sizes(&tensor.dims)?)? * each;
    *room = room.checked_sub(length).context("the weights are larger than 32 MiB")?;
    let entries = std::mem::take(&mut tensor.external_data);
    let entry = |key: &str| entries.iter().find(|it| it.key == key).map(|it| it.value.as_str());
    let location = entry("location").context("its place is not given")?;
    ensure!(entry("length").is_none_or(|it| it.parse() == Ok(length)), "its length is wrong");
    let offset = entry("offset").map_or(Ok(0), str::parse)?;
    (tensor.data_location, tensor.raw_data) = (None, Vec::new());
    FopenDataResolver
        .read_external(&mut tensor.raw_data, folder, location, offset, Some(length))
        .with_context(|| format!("its values are in {location:?}: keep that file beside the model"))
}

/// Makes every double a float. The runtime has no doubles, and tract lacks some operators on them.
fn narrow(graph: &mut GraphProto) -> Result<()> {
    let (double, float) = (DataType::Double as i32, DataType::Float as i32);
    for kind in graph.input.iter_mut().filter_map(|input| input.r#type.as_mut()?.value.as_mut()) {
        let type_proto::Value::TensorType(tensor) = kind;
        if tensor.elem_type == double {
            tensor.elem_type = float;
        }
    }
    let mut tensors = Vec::from_iter(&mut graph.initializer);
    for attribute in graph.node.iter_mut().flat_map(|node| &mut node.attribute) {
        if attribute.name == "to" && attribute.i == i64::from(double) {
            attribute.i = float.into();
        }
        tensors.extend(&mut attribute.t);
    }
    for tensor in tensors.into_iter().filter(|tensor| tensor.data_type == double) {
        let (float_data, dims) = (Tensor::read(tensor)?.floats(), tensor.dims.clone());
        let name = tensor.name.clone();
        *tensor = TensorProto { name, dims, data_type: float, float_data, ..Default::default() };
    }
    Ok(())
}

/// Names every operator that is not supported, with its first node.
fn check_operators(graph: &GraphProto) -> Result<()> {
    let mut unknown = BTreeMap::new();
    for node in &graph.node {
        if !is_default(&node.domain) || Operator::named(&node.op_type).is_none() {
            unknown.entry(&node.op_type).or_insert(node);
        }
    }
    let named = unknown.values().map(|node| match node.op_type.as_str() {
        "LogSoftmax" => format!("{} (export the model with softmax in its place)", title(node)),
        name if name.starts_with("TreeEnsemble") => {
            format!("{} (import LightGBM's own text model instead)", title(node))
        }
        _ if is_default(&node.domain) => title(node),
        _ => format!("{} of {}", title(node), node.domain.escape_debug()),
    });
    match &Vec::from_iter(named.take(20))[..] {
        [] => Ok(()),
        [one] => bail!("the operator {one} is not supported; docs/import.md lists those that are"),
        many => bail!(
            "the operators {} are not supported; docs/import.md lists those that are",
            many.join(", ")
        ),
    }
}

/// The files that hold the external weights of the ONNX file at `path`; none if it is not ONNX.
pub fn list_weight_files(path: &Path) -> Vec<PathBuf> {
    let read_graph = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(MOST_BYTES as u64).read_to_end(&mut bytes).ok()?;
        ModelProto::decode(&bytes[..]).ok()?.graph
    };
    // Reading a pipe here would leave nothing for the import.
    let graph = path.is_file().then(read_graph).flatten().unwrap_or_default();
    let entries = graph.initializer.iter().flat_map(|tensor| &tensor.external_data);
    let locations = entries.filter(|entry| entry.key == "location");
    locations.map(|entry| crate::output::get_directory(path).join(&entry.value)).collect()
}

impl File {
    /// `folder` is where any external weights lie.
    pub fn decode(bytes: &[u8], folder: &Path) -> Result<Self> {
        let mut room = MOST_BYTES.checked_sub(bytes.len()).context("it is larger than 32 MiB")?;
        let damaged = |cause| anyhow!("it is cut short, or not ONNX ({cause}): export it again");
        let mut model = ModelProto::decode(bytes).map_err(|fault| damaged(fault.to_string()))?;
        let mut graph = model.graph.take().ok_or_else(|| damaged("it has no graph".into()))?;
        let opset = model.opset_import.iter().find(|set| is_default(&set.domain));
        let opset = opset.map(|set| set.version);
        ensure!(graph.node.len() <= MOST_NODES, "it has more than {MOST_NODES} nodes");
        ensure!(graph.sparse_initializer.is_empty(), "sparse weights are not supported");

        let classifier = machine_learning::keep_chances(&mut graph)?;
        prune(&mut graph);
        for node in std::mem::take(&mut graph.node) {
            let call = Call::new(&node, 0, Vec::new());
            let plain = machine_learning::plain(call, &mut graph.initializer);
            graph.node.extend(plain.with_context(|| title(&node))?);
        }
        check_operators(&graph)?;
        let opset = opset.ok_or_else(|| damaged("it names no operator set".into()))?;
        ensure!(
            OPSETS.contains(&opset),
            "the operator set {opset} is not supported: export with one from {} to {}",
            OPSETS.start(),
            OPSETS.end()
        );
        for tensor in &mut graph.initializer {
            if tensor.data_location == Some(DataLocation::External as i32) {
                take_in(tensor, &folder.to_string_lossy(), &mut room)
                    .with_context(|| format!("the weights `{}`", tensor.name.escape_debug()))?;
            }
        }
        narrow(&mut graph)?;
        // Only shapes that follow from the input count, and not those that the exporter noted.
        graph.value_info.clear();
        graph.output.iter_mut().for_each(|output| output.r#type = None);
        Ok(Self { model, graph, opset, classifier })
    }
}
