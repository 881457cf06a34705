//! The ONNX operators that can be imported, each read as its specification says.

mod arithmetic;
mod image;
mod layers;
mod recurrent;
mod shapes;

use super::builder::Builder;
use super::call::Call;
use super::tensor::Tensor;
use crate::graph::{Activation, Pooling};
use anyhow::Result;

/// How an operator is read.
pub enum Operator {
    /// It gives one tensor and needs no node.
    Free(fn(&Call) -> Result<Tensor>),
    /// It gives one tensor.
    Layer(fn(&mut Builder, &Call) -> Result<Tensor>),
    /// It gives several.
    Many(fn(&mut Builder, &Call) -> Result<Vec<Tensor>>),
}

impl Operator {
    /// The operator of the default domain with this name.
    pub fn named(name: &str) -> Option<Self> {
        use Operator::{Free, Layer, Many};
        Some(match name {
            "Constant" => Free(shapes::constant),
            "ConstantOfShape" => Free(shapes::constant_of_shape),
            "Identity" => Free(|call| call.input(0).cloned()),
            "Dropout" => Free(shapes::dropout),
            "Cast" | "CastLike" => Free(shapes::cast),
            "Shape" => Free(shapes::shape),
            "Reshape" => Free(shapes::reshape),
            "Flatten" => Free(shapes::flatten),
            "Squeeze" => Free(shapes::squeeze),
            "Unsqueeze" => Free(shapes::unsqueeze),
            "Transpose" => Free(shapes::transpose),
            "Concat" => Free(shapes::concat),
            "Slice" => Free(shapes::slice),
            "Split" => Many(|_, call| shapes::split(call)),
            "Gather" => Free(shapes::gather),
            "Expand" => Free(shapes::expand),
            "Tile" => Free(shapes::tile),
            "Pad" => Free(shapes::pad),

            "Add" | "Sum" => Layer(arithmetic::sum),
            "Sub" => Layer(arithmetic::subtract),
            "Mul" => Layer(|graph, call| graph.multiply(call.input(0)?, call.input(1)?)),
            "Div" => Free(arithmetic::divide),
            "Neg" => Free(|call| Ok(call.input(0)?.map(|x| x.scaled(-1.0, 0.0)))),
            "Sqrt" => Free(arithmetic::square_root),
            "Equal" => Free(arithmetic::equal),
            "IsNaN" => Free(arithmetic::is_nan),
            "Where" => Layer(arithmetic::choose),
            "BatchNormalization" => Free(arithmetic::batch_norm),
            "Relu" => Layer(|graph, call| graph.activate(Activation::Relu, call.input(0)?)),
            "Sigmoid" => Layer(|graph, call| graph.activate(Activation::Sigmoid, call.input(0)?)),
            "Tanh" => Layer(|graph, call| graph.activate(Activation::Tanh, call.input(0)?)),
            "Exp" => Layer(|graph, call| graph.activate(Activation::Exp, call.input(0)?)),
            "LeakyRelu" | "PRelu" => Layer(arithmetic::leaky_relu),
            "Clip" => Layer(arithmetic::clip),

            "Gemm" => Layer(layers::gemm),
            "MatMul" => Layer(|graph, call| graph.product(call.input(0)?, call.input(1)?)),
            "Softmax" => Layer(layers::softmax),
            "ReduceMean" | "ReduceSum" | "ReduceMax" => Layer(layers::reduce),
            "GlobalAveragePool" => Layer(|graph, call| layers::global(graph, call, Pooling::Mean)),
            "GlobalMaxPool" => Layer(|graph, call| layers::global(graph, call, Pooling::Max)),
            "Conv" => Layer(image::convolve),
            "MaxPool" | "AveragePool" => Layer(image::pool),
            "GRU" | "LSTM" => Many(recurrent::layer),
            _ => return None,
        })
    }

    /// The node's outputs, as far as they are supported.
    pub fn apply(&self, graph: &mut Builder, call: Call) -> Result<Vec<Tensor>> {
        let outputs = match self {
            Self::Free(read) => vec![read(&call)?],
            Self::Layer(read) => vec![read(graph, &call)?],
            Self::Many(read) => read(graph, &call)?,
        };
        call.finish().map(|()| outputs)
    }
}
