//! A network's parameters as one vector. The optimiser then costs a dozen operations a step
//! however many layers there are, and a checkpoint is a list of numbers.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor};

struct Gather<'a> {
    gradients: Option<&'a Gradients>,
    parts: Vec<Tensor<1>>,
}

impl ModuleVisitor for Gather<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let part = match self.gradients {
            None => param.val().inner(),
            Some(all) => param.val().grad(all).unwrap_or_else(|| param.val().inner().zeros_like()),
        };
        self.parts.push(part.reshape([-1]));
    }
}

/// The parameters of `network`; with `gradients`, their gradients instead.
pub fn gather(network: &impl Module, gradients: Option<&Gradients>) -> Tensor<1> {
    let mut gather = Gather { gradients, parts: Vec::new() };
    network.visit(&mut gather);
    Tensor::cat(gather.parts, 0)
}

struct Scatter<'a> {
    all: &'a Tensor<1>,
    used: usize,
    tracked: bool,
}

impl ModuleMapper for Scatter<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let shape = param.val().dims();
        let length = shape.iter().product();
        let part = self.all.clone().narrow(0, self.used, length).reshape(shape);
        self.used += length;
        Param::from_tensor(if self.tracked { part.autodiff() } else { part })
    }
}

/// `network` with these parameters, which are `tracked` if their gradients will be asked for.
pub fn scatter<N: Module>(network: &N, all: &Tensor<1>, tracked: bool) -> N {
    network.clone().map(&mut Scatter { all, used: 0, tracked })
}
