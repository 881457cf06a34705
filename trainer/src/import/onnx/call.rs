//! One node's inputs and attributes. It notes which were read, so that no other passes unnoticed.

use super::tensor::{Kind, Tensor};
use anyhow::{Context, Result, bail, ensure};
use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, NodeProto};

/// How a node is named to the user.
pub fn title(node: &NodeProto) -> String {
    let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
    format!("{} `{}`", node.op_type.escape_debug(), name.map_or("", |name| name).escape_debug())
}

pub struct Call<'a> {
    pub node: &'a NodeProto,
    /// The version of the operator set.
    pub opset: i64,
    inputs: Vec<Option<Tensor>>,
    inputs_read: Cell<usize>,
    unread: RefCell<Vec<&'a AttributeProto>>,
}

impl<'a> Call<'a> {
    pub fn new(node: &'a NodeProto, opset: i64, inputs: Vec<Option<Tensor>>) -> Self {
        let unread = RefCell::new(node.attribute.iter().collect());
        Self { node, opset, inputs, inputs_read: Cell::new(0), unread }
    }

    /// Refuses whatever was not read.
    pub fn finish(self) -> Result<()> {
        if let Some(attribute) = self.unread.borrow().first() {
            bail!("the attribute `{}` is not supported", attribute.name.escape_debug());
        }
        let read = self.inputs_read.get();
        let more = self.inputs.iter().skip(read).any(Option::is_some);
        ensure!(!more, "more than {read} inputs are not supported");
        Ok(())
    }

    /// An input of any kind.
    pub fn any(&self, at: usize) -> Option<&Tensor> {
        self.inputs_read.set(self.inputs_read.get().max(at + 1));
        self.inputs.get(at)?.as_ref()
    }

    pub fn optional(&self, at: usize) -> Result<Option<&Tensor>> {
        let numbers = self.any(at).is_none_or(|input| input.kind != Kind::Missing);
        ensure!(numbers, "the result of IsNaN is supported only as the condition of Where");
        Ok(self.any(at))
    }

    pub fn input(&self, at: usize) -> Result<&Tensor> {
        self.optional(at)?.with_context(|| format!("its input {at} is missing"))
    }

    pub fn inputs(&self) -> Result<Vec<Tensor>> {
        (0..self.inputs.len()).map(|at| self.input(at).cloned()).collect()
    }

    /// An input that must not depend on the model's input. `name` is the specification's.
    pub fn fixed(&self, at: usize, name: &str) -> Result<Option<&Tensor>> {
        let input = self.optional(at)?;
        ensure!(
            input.is_none_or(Tensor::is_constant),
            "a `{name}` that depends on the model's input is not supported"
        );
        Ok(input)
    }

    pub fn constant(&self, at: usize, name: &str) -> Result<&Tensor> {
        self.fixed(at, name)?.with_context(|| format!("its input `{name}` is missing"))
    }

    pub fn attribute(&self, name: &str, kind: AttributeType) -> Result<Option<&'a AttributeProto>> {
        let mut unread = self.unread.borrow_mut();
        let found = unread.iter().position(|it| it.name == name).map(|at| unread.remove(at));
        let typed = found.is_none_or(|found| found.r#type == kind as i32);
        ensure!(typed, "the attribute `{name}` is not of type {}", kind.as_str_name());
        Ok(found)
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, AttributeType::Int)?.map(|found| found.i))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let value = self.int(name)?.unwrap_or(default.into());
        Ok(among(name, value, &[0, 1])? == 1)
    }

    /// Requires that a flag is not set.
    pub fn unset(&self, name: &str) -> Result<()> {
        among(name, self.int(name)?.unwrap_or(0), &[0]).map(drop)
    }

    pub fn ints(&self, name: &str) -> Result<Option<Vec<i64>>> {
        Ok(self.attribute(name, AttributeType::Ints)?.map(|found| found.ints.clone()))
    }

    pub fn float(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.attribute(name, AttributeType::Float)?.map(|found| found.f.into()))
    }

    pub fn floats(&self, name: &str) -> Result<Option<Vec<f32>>> {
        Ok(self.attribute(name, AttributeType::Floats)?.map(|found| found.floats.clone()))
    }

    /// One of `choices`, of which the first is the default.
    pub fn word(&self, name: &str, choices: &[&str]) -> Result<String> {
        let found = self.attribute(name, AttributeType::String)?;
        let word = found.map_or(choices[0].into(), |found| String::from_utf8_lossy(&found.s));
        among(name, &*word, choices).map(str::to_owned)
    }

    pub fn words(&self, name: &str) -> Result<Option<Vec<String>>> {
        let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
        let found = self.attribute(name, AttributeType::Strings)?;
        Ok(found.map(|found| found.strings.iter().map(text).collect()))
    }

    /// Integers that older operator sets give as an attribute, and newer ones as an input.
    pub fn list(&self, at: usize, name: &str) -> Result<Option<Vec<i64>>> {
        match self.fixed(at, name)? {
            Some(input) => Ok(Some(input.integers())),
            None => self.ints(name),
        }
    }

    /// The same for one number.
    pub fn number(&self, at: usize, name: &str) -> Result<Option<f64>> {
        match self.fixed(at, name)? {
            Some(input) => Ok(Some(input.reshaped(&[])?.terms[0].offset)),
            None => self.float(name),
        }
    }
}

/// The value of an attribute, if it is one that is supported.
pub fn among<T: PartialEq + Debug>(name: &str, value: T, choices: &[T]) -> Result<T> {
    let supported = Vec::from_iter(choices.iter().map(|choice| format!("{choice:?}")));
    ensure!(
        choices.contains(&value),
        "`{name}` = {value:?} is not supported, only {}",
        supported.join(" or ")
    );
    Ok(value)
}
