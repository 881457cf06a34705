//! Assembles ONNX's protobuf messages, naming each value as it is made.

use crate::graph::Image;
use std::collections::{HashMap, HashSet};
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::*;

pub const INPUT: &str = "features";
const OUTPUT: &str = "forecast";
const ML: &str = "ai.onnx.ml";

pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Strings(Vec<&'static str>),
}

impl Attribute {
    fn named(self, name: &str) -> AttributeProto {
        let of = |kind: AttributeType| AttributeProto {
            name: name.into(),
            r#type: kind as i32,
            ..Default::default()
        };
        match self {
            Self::Int(i) => AttributeProto { i, ..of(AttributeType::Int) },
            Self::Ints(ints) => AttributeProto { ints, ..of(AttributeType::Ints) },
            Self::Floats(floats) => AttributeProto { floats, ..of(AttributeType::Floats) },
            Self::Strings(all) => AttributeProto {
                strings: all.into_iter().map(Vec::from).collect(),
                ..of(AttributeType::Strings)
            },
        }
    }
}

pub struct Builder {
    graph: GraphProto,
    /// The widths of values that are known to be tables, which need no reshaping to that width.
    tables: HashMap<String, usize>,
    /// For an image whose channels were moved last, the value that had them first.
    planes: HashMap<String, (String, Image)>,
}

fn table(name: &str, width: usize) -> ValueInfoProto {
    let sizes =
        [dimension::Value::DimParam("batch".into()), dimension::Value::DimValue(width as i64)];
    let dim = sizes.map(|size| Dimension { value: Some(size), ..Default::default() }).into();
    let tensor = type_proto::Tensor {
        elem_type: DataType::Float as i32,
        shape: Some(TensorShapeProto { dim }),
    };
    let kind =
        TypeProto { value: Some(type_proto::Value::TensorType(tensor)), ..Default::default() };
    ValueInfoProto { name: name.into(), r#type: Some(kind), ..Default::default() }
}

impl Builder {
    pub fn new(inputs: usize) -> Self {
        let graph = GraphProto {
            name: "offblock".into(),
            input: vec![table(INPUT, inputs)],
            ..Default::default()
        };
        Self { graph, tables: [(INPUT.into(), inputs)].into(), planes: HashMap::new() }
    }

    /// Adds a node, and returns the name of its result.
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: impl IntoIterator<Item = (&'static str, Attribute)>,
    ) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.graph.node.len());
        self.graph.node.push(NodeProto {
            name: name.clone(),
            op_type: operator.into(),
            domain: if operator.starts_with("TreeEnsemble") { ML } else { "" }.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute: attributes.into_iter().map(|(name, value)| value.named(name)).collect(),
            ..Default::default()
        });
        name
    }

    fn constant(&mut self, kind: DataType, shape: &[usize], bytes: &[u8]) -> String {
        let name = format!("constant_{}", self.graph.initializer.len());
        self.graph.initializer.push(TensorProto {
            name: name.clone(),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: kind as i32,
            raw_data: bytes.to_vec(),
            ..Default::default()
        });
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(DataType::Float, shape, bytemuck::cast_slice(values))
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        self.constant(DataType::Int64, &[values.len()], bytemuck::cast_slice(values))
    }

    /// `x` as any number of blocks of this shape.
    pub fn reshape(&mut self, x: &str, block: &[usize]) -> String {
        if self.tables.get(x).is_some_and(|&width| block == [width]) {
            return x.into();
        }
        let shape: Vec<i64> =
            [-1].into_iter().chain(block.iter().map(|&size| size as i64)).collect();
        let shape = self.ints(&shape);
        self.node("Reshape", &[x, &shape], [])
    }

    pub fn transpose(&mut self, x: &str, order: &[i64]) -> String {
        self.node("Transpose", &[x], [("perm", Attribute::Ints(order.to_vec()))])
    }

    /// The images `x` with their channels first.
    pub fn planes(&mut self, x: &str, image: Image) -> String {
        if let Some((planes, _)) = self.planes.get(x).filter(|(_, known)| *known == image) {
            return planes.clone();
        }
        let images = self.reshape(x, &[image.height, image.width, image.channels]);
        self.transpose(&images, &[0, 3, 1, 2])
    }

    /// The images `planes` with their channels last.
    pub fn pixels(&mut self, planes: String, image: Image) -> String {
        let pixels = self.transpose(&planes, &[0, 2, 3, 1]);
        self.planes.insert(pixels.clone(), (planes, image));
        pixels
    }

    pub fn finish(mut self, result: &str, outputs: usize, metadata: &[(&str, &str)]) -> ModelProto {
        let result = self.reshape(result, &[outputs]);
        if let Some(last) = self.graph.node.iter_mut().find(|node| node.name == result) {
            last.output = vec![OUTPUT.into()];
        }
        self.graph.output = vec![table(OUTPUT, outputs)];
        // Layers that hand on their images with the channels first leave a transposition unread.
        let read: HashSet<String> =
            self.graph.node.iter().flat_map(|node| node.input.clone()).collect();
        let planes = &self.planes;
        self.graph
            .node
            .retain(|node| !planes.contains_key(&node.name) || read.contains(&node.name));
        let uses_ml = self.graph.node.iter().any(|node| node.domain == ML);
        let sets = [("", 17)].into_iter().chain(uses_ml.then_some((ML, 3)));
        let property = |&(key, value): &(&str, &str)| StringStringEntryProto {
            key: key.into(),
            value: value.into(),
        };
        ModelProto {
            ir_version: 8,
            opset_import: sets
                .map(|(domain, version)| OperatorSetIdProto { domain: domain.into(), version })
                .collect(),
            producer_name: "offblock".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            metadata_props: metadata.iter().map(property).collect(),
            graph: Some(self.graph),
            ..Default::default()
        }
    }
}
