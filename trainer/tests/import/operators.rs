//! Single operators with the attributes that exporters seldom write, against tract; and refusals.

use crate::{assert_close, assert_refused, imported, table, values};
use offblock::import::onnx::Network;
use prost::Message;
use rayon::prelude::*;
use std::path::Path;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::*;

fn numbers<T: std::str::FromStr<Err: std::fmt::Debug>>(list: &str) -> Vec<T> {
    list.split(',').filter(|it| !it.is_empty()).map(|it| it.parse().unwrap()).collect()
}

/// `1` is an integer, `1,` a list, `1.0` a float, `a` a word and `a,` a list of words.
fn attribute(name: &str, text: &str) -> AttributeProto {
    use AttributeType::*;
    let of = |kind| AttributeProto { name: name.into(), r#type: kind as i32, ..Default::default() };
    match (text.contains(char::is_alphabetic), text.contains(','), text.contains('.')) {
        (true, true, _) => AttributeProto {
            strings: text.split_terminator(',').map(Vec::from).collect(),
            ..of(Strings)
        },
        (true, ..) => AttributeProto { s: text.into(), ..of(String) },
        (_, true, _) => AttributeProto { ints: numbers(text), ..of(Ints) },
        (.., true) => AttributeProto { f: text.parse().unwrap(), ..of(Float) },
        _ => AttributeProto { i: text.parse().unwrap(), ..of(Int) },
    }
}

/// `w2,3` is weights of that shape, `i2,3` those integers, and `f2,3` those floats.
fn constant(name: &str) -> Option<TensorProto> {
    let (kind, list) = name.split_at_checked(1)?;
    let mut tensor = TensorProto { name: name.into(), data_type: 1, ..Default::default() };
    let length =
        Vec::from_iter(list.contains(',').then(|| list.split_terminator(',').count() as i64));
    match kind {
        "w" => {
            tensor.dims = numbers(list);
            let weights = values(tensor.dims.iter().product::<i64>() as usize + 9, 0.0);
            tensor.float_data = weights[9..].iter().map(|weight| weight / 3.0).collect();
        }
        "i" => (tensor.dims, tensor.data_type, tensor.int64_data) = (length, 7, numbers(list)),
        "f" => (tensor.dims, tensor.float_data) = (length, numbers(list)),
        _ => return None,
    }
    Some(tensor)
}

/// A file from `OPSET SHAPE; NODE; NODE...`. A node is its operator, then its inputs and its
/// attributes. The input is `x`, node 0 makes `a0`, `b0` and `c0`, `_` is no input, and `>b0` names
/// the output if that is not the last node's first. A letter in the shape is a dynamic axis.
fn file(text: &str) -> Vec<u8> {
    let mut parts = text.split("; ");
    let (opset, shape) = parts.next().unwrap().split_once(' ').unwrap();
    let size = |size: &str| Dimension {
        value: Some(
            size.parse()
                .map_or(dimension::Value::DimParam(size.into()), dimension::Value::DimValue),
        ),
        ..Default::default()
    };
    let shape = Some(TensorShapeProto { dim: shape.split(',').map(size).collect() });
    let value = Some(type_proto::Value::TensorType(type_proto::Tensor { elem_type: 1, shape }));
    let named = |name: &str| ValueInfoProto { name: name.into(), ..Default::default() };
    let input =
        ValueInfoProto { r#type: Some(TypeProto { value, ..Default::default() }), ..named("x") };
    let mut graph = GraphProto { input: vec![input], ..Default::default() };
    for (at, part) in parts.enumerate() {
        let mut words = part.split(' ');
        let mut node = NodeProto { op_type: words.next().unwrap().into(), ..Default::default() };
        let outputs = ["a", "b", "c"].map(|letter| format!("{letter}{at}"));
        let count = outputs.iter().rposition(|name| text.contains(name)).unwrap_or(0) + 1;
        (node.output, graph.output) = (outputs[..count].into(), vec![named(&outputs[0])]);
        for word in words {
            match (word.split_once('='), word.strip_prefix('>')) {
                (Some((name, text)), _) => node.attribute.push(attribute(name, text)),
                (_, Some(name)) => graph.output = vec![named(name)],
                _ => {
                    let is_new = graph.initializer.iter().all(|known| known.name != word);
                    graph.initializer.extend(constant(word).filter(|_| is_new));
                    node.input.push(word.replace('_', ""));
                }
            }
        }
        graph.node.push(node);
    }
    let opset_import =
        vec![OperatorSetIdProto { domain: "".into(), version: opset.parse().unwrap() }];
    ModelProto { ir_version: 8, opset_import, graph: Some(graph), ..Default::default() }
        .encode_to_vec()
}

fn read(text: &str) -> anyhow::Result<Network> {
    Network::read(&file(text), Path::new(""))
}

#[test]
fn attributes_mean_what_they_mean_to_tract() {
    let texts = [
        "17 n,5; Gemm x w3,5 w3 transB=1 alpha=0.5 beta=-2.0",
        "17 n,5; Transpose x; Gemm a0 w5,3 w1,1 transA=1",
        "17 n,5; Transpose x; Gemm w3,5 a0 w3,1; Transpose a1",
        "17 n,4,5; MatMul w3,4 x; Tanh a0; MatMul a1 w5",
        "17 5; MatMul x w5,2",
        "17 3,5; ReduceMean x axes=0,",
        "17 n,5; Identity x",
        "11 n,3,4; Softmax x",
        "13 n,3,4; Softmax x",
        "13 n,3,4; Softmax x axis=1",
        "9 n,6; Slice x starts=1, ends=-1, axes=1,; Clip a0 min=-0.5 max=1.0",
        "17 n,4,6; Slice x i-1,1 i-9,9 i1,-1 i-2,3; Relu a0",
        "17 n,6; Split x i1,2,3 axis=1; Mul a0 c0; Concat b0 a1 x axis=-1",
        "18 n,6; Split x axis=1 num_outputs=2; Sub a0 b0; Exp a1",
        "17 n,6; Gather x i4,-1,0,0 axis=1; Tile a0 i1,2; Neg a1; Div a2 f3.0",
        "17 n,3; Unsqueeze x i-1,1; Expand a0 i2,1,2; Sum a1 a1 w2,3,2; Flatten a2",
        "17 n,2,3; Reshape x i0,-1,2; ReduceSum a0 i1, keepdims=0",
        "17 n,3; Pad x i0,1,0,2 f0.5; Sigmoid a0; MatMul a1 w6,2",
        "17 n,2,3,3; PRelu x w2,1,1; GlobalMaxPool a0",
        "17 n,2,3,3; GlobalAveragePool x; Sigmoid a0; Mul x a1",
        "17 n,70; Mul x w70; Add a0 f9.0; Tanh a1",
        "17 n,2,5,6; Conv x w3,2,2,3 w3 auto_pad=SAME_LOWER strides=2,1",
        "17 n,2,5,6; Conv x w3,2,2,3 auto_pad=SAME_UPPER strides=1,2",
        "17 n,2,5,6; Conv x w3,2,2,3 auto_pad=VALID dilations=2,1",
        "17 n,4,5,6; Conv x w4,1,3,3 group=4 pads=0,1,2,0",
        "17 n,2,4,4; Conv x w2,2,1,1 pads=1,1,1,1",
        "17 n,2,4,4; Conv x w2,2,2,1 pads=4,0,1,2 strides=2,3 dilations=2,1",
        "17 n,2,4,4; Pad x i0,0,1,0,0,0,2,1; Conv a0 w2,2,3,3 strides=2,2",
        "17 n,2,7; Conv x w3,2,3 pads=2,0 strides=2,; BatchNormalization a0 w3 w3 w3 f1,2,3 epsilon=0.5",
        "17 n,2,5,6; MaxPool x kernel_shape=2,3 strides=2,2 ceil_mode=1",
        "17 n,2,5,6; MaxPool x kernel_shape=2,3 auto_pad=SAME_LOWER",
        "17 n,2,5,6; AveragePool x kernel_shape=2,3 strides=2,2 ceil_mode=1",
        "17 n,2,5,6; AveragePool x kernel_shape=2,3 pads=1,0,0,2 count_include_pad=1",
        "17 4,n,3; GRU x w1,6,3 w1,6,2 w1,12 hidden_size=2",
        "17 4,n,3; GRU x w1,6,3 w1,6,2 w1,12 hidden_size=2 linear_before_reset=1 direction=reverse",
        "17 n,4,3; Mul x w3; Add a0 w3; GRU a1 w2,6,3 w2,6,2 w2,12 layout=1 direction=bidirectional >b2",
        "17 n,4,3; LSTM x w2,8,3 w2,8,2 w2,16 layout=1 direction=bidirectional",
        "17 6,n,1; LSTM x w1,16,1 w1,16,4 >b0",
        "17 n,5,1; LSTM x w2,8,1 w2,8,2 w2,16 layout=1 direction=bidirectional",
        "17 4,n,1; GRU x w1,6,1 w1,6,2 w1,12 hidden_size=2 linear_before_reset=1",
        "17 n,6; MatMul x w6,3; Clip a0 f0.0 f1e6",
        "17 n,70; Clip x f-1e9 f1e30; MatMul a0 w70,2",
        "17 n,2,4,4; Conv x w2,2,1,1; Clip a0 f-1e4 f1e4; Conv a1 w2,2,3,3 pads=1,1,1,1",
        "17 n,6; Mul x f20.0; Clip a0 f-17.0 f25.0",
        "17 n,2,4,3; Reshape x i-1,4,3; LSTM a0 w1,8,3 w1,8,2 layout=1 activations=Sigmoid,Tanh,Tanh",
    ];
    texts.into_par_iter().for_each(|text| {
        let fail = |fault: anyhow::Error| panic!("{text}: {fault:#}");
        let Network { graph, original, .. } = read(text).map_err(fail).unwrap();
        let rows = values(101 * graph.inputs, 0.0);
        let theirs = original.evaluate(&graph, &rows).map_err(fail).unwrap().outputs;
        assert_close(&graph.evaluate(&rows), &theirs, 1e-4, text);
        imported(file(text), table(&rows, graph.inputs)).map_err(fail).unwrap();
    });
}

#[test]
fn exported_recurrent_layers_with_input_size_one_have_a_reference() {
    for text in [
        "17 5,n,1; LSTM x w1,8,1 w1,8,2 w1,16",
        "17 5,n,1; GRU x w1,6,1 w1,6,2 w1,12 linear_before_reset=1",
    ] {
        let graph = read(text).unwrap().graph;
        let rows = values(7 * graph.inputs, 0.0);
        let reference = offblock::reference::evaluate(&graph, &rows).unwrap();
        assert_close(&graph.evaluate(&rows), &reference.outputs, 1e-4, text);
    }
}

#[test]
fn an_input_that_is_constant_in_calibration_does_not_saturate() {
    // Input 1 is in units a thousand times smaller than the others.
    for text in [
        "17 n,3; Mul x f1,0.001,1; MatMul a0 w3,9; Relu a1; MatMul a2 w9,2",
        "17 n,3; Mul x f1,0.001,1; MatMul a0 w3,9; Tanh a1; MatMul a2 w9,1",
        "17 4,n,3; Mul x f1,0.001,1; GRU a0 w1,9,3 w1,9,3 >b1",
        "17 n,4,3; Mul x f1,0.001,1; Transpose a0 perm=0,2,1; Conv a1 w4,3,2; Relu a2",
    ] {
        for exception in [0.0, 0.5] {
            let graph = read(text).unwrap().graph;
            let mut rows = values(200 * graph.inputs, 0.0);
            let mut calibration = rows.clone();
            calibration[1..].iter_mut().step_by(3).for_each(|value| *value = 0.0);
            calibration[1] = exception;
            rows[1..].iter_mut().step_by(3).for_each(|value| *value *= 2000.0);
            let model = imported(file(text), table(&calibration, graph.inputs)).unwrap();
            let expected = graph.evaluate(&rows);
            let tolerance = 0.02 * expected.iter().fold(0.0, |max, it| it.abs().max(max));
            assert_close(&model.trained.file.evaluate(&rows).unwrap(), &expected, tolerance, text);
        }
    }
    assert_refused(imported(file("17 n,3; MatMul x w3,2"), table(&[1.0; 300], 3)), "are equal");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let gru = "17 4,n,3; GRU x w1,6,3 w1,6,2";
    let lstm = "17 4,n,3; LSTM x w1,8,3 w1,8,2";
    for (text, cause) in [
        ("17 n,5; Erf x; Softplus a0", "the operators Erf `a0`, Softplus `a1` are not supported"),
        ("17 n,5; LogSoftmax x", "export the model with softmax"),
        ("17 n,5; ArgMax x axis=1", "ArgMax is not supported"),
        ("8 n,5; Relu x", "the operator set 8"),
        ("17 n,5; Relu x slope=1.0", "Relu `a0`: the attribute `slope` is not supported"),
        ("17 n,5; Relu x x", "more than 1 inputs"),
        ("17 n,5; Softmax x axis=1.0", "`axis` is not of type INT"),
        ("17 n,5; Cast x to=10", "FLOAT16"),
        ("17 n,5; Cast x to=7", "to integers"),
        ("17 n,5; Div f1.0 x", "`divisor`"),
        ("17 n,2,2; MatMul x x", "two computed tensors"),
        ("17 n,5; Dropout x f0.5 i1", "`training_mode`"),
        ("17 n,2; BatchNormalization x w2 w2 w2 w2 training_mode=1", "`training_mode` = 1"),
        ("17 n,5; Pad x i0,1,0,1 mode=reflect", "`mode` = \"reflect\""),
        ("17 n,1,4,4,4; Conv x w1,1,2,2,2", "only 1 or 2 axes"),
        ("17 n,1,4,4; MaxPool x kernel_shape=2,2 dilations=2,2", "`dilations` = [2, 2]"),
        ("17 n,1,4,4; MaxPool x kernel_shape=2,2 >b0", "`Indices`"),
        (
            "17 n,1,4; AveragePool x kernel_shape=3, strides=2, pads=1,1 ceil_mode=1 count_include_pad=1",
            "`ceil_mode`",
        ),
        (&format!("{gru} clip=1.0"), "`clip`"),
        (&format!("{gru} activations=Sigmoid,Relu"), "`activations` = [\"Sigmoid\", \"Relu\"]"),
        (&format!("{gru} _ i2,4"), "`sequence_lens`"),
        (&format!("{gru} _ _ w1,2,2"), "`initial_h`"),
        (&format!("{lstm} input_forget=1"), "`input_forget` = 1"),
        (&format!("{lstm} _ _ _ _ w1,6"), "peepholes"),
        (&format!("{lstm} >c0"), "`Y_c`"),
        ("17 n,steps,3; Relu x", "axis 1 (`steps`) is dynamic"),
        ("17 1,steps,3; Flatten x; MatMul a0 w30,2", "axis 1 (`steps`) is dynamic"),
        ("17 1,width; Relu x", "axis 1 (`width`) is dynamic"),
        ("17 steps,1,3; GRU x w1,6,3 w1,6,2", "axis 0 (`steps`) is dynamic"),
        ("17 n,5; Softmax x axis=0", "Softmax `a0`: it works across"),
        ("17 n,5; Slice x i0, i1, i0,", "dynamic shape"),
        ("17 n,5; Expand x i4000000000,1,1", "more than 4194304 elements"),
    ] {
        assert_refused(read(text), cause);
    }
    let whole = file("17 n,5; Relu x");
    (0..whole.len()).for_each(|end| assert!(Network::read(&whole[..end], Path::new("")).is_err()));
}

/// The layer that is named takes a small difference of two large sums, which 8 bits cannot hold.
#[test]
fn an_import_past_the_tolerance_fails_and_names_the_layer() {
    let text = "17 n,8; MatMul x w8,9; Tanh a0; Mul a1 f1.001; Concat a1 a2 axis=1; Relu a3; \
                MatMul a4 w18,4; Tanh a5; MatMul a6 w4,2";
    let mut model = ModelProto::decode(&*file(text)).unwrap();
    let constants = &mut model.graph.as_mut().unwrap().initializer;
    let weights = &mut constants.iter_mut().find(|it| it.name == "w18,4").unwrap().float_data;
    let rows = table(&values(1600, 0.0), 8);
    let sound = imported(file(text), rows.clone()).unwrap().findings;
    assert!(sound["worst_layer"]["share_of_tolerance"].as_f64().unwrap() < 1.0);
    for at in 0..36 {
        (weights[at], weights[at + 36]) =
            (weights[at] * 300.0, weights[at + 36] - weights[at] * 300.0);
    }
    let outcome = || imported(model.encode_to_vec(), rows.clone());
    assert_refused(outcome(), "past the tolerance");
    assert_refused(outcome(), "The layer that caused most is MatMul `a5`");
}
