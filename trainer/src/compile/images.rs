//! Lowers convolution and pooling. They read images that are rounded to 16 bits, with a gain for
//! each channel, and hand them on so wherever no other operator needs the floats.

use super::filters::{self, Gains, Moments};
use super::lower::{Lowered, narrow};
use super::matrix::HEADROOM;
use super::weights::Weights;
use crate::graph::{Activation, Graph, Image, Node, Operation, Value, Window};
use anyhow::{Context, Result, bail};
use offblock_runtime::format::LINE;
use offblock_runtime::ops::matrix::Rounding;
use offblock_runtime::ops::{self, Op};
use std::collections::BTreeMap;

/// A hidden channel that calibration hardly saw active is given this share of the widest's range.
const LEAST_REACH: f32 = 1.0 / 16.0;

/// A value of the graph, read as an image with this many channels.
type View = (Value, usize);

/// The shapes in which a node reads its sources, and that of its result, if it works on images.
fn shapes(node: &Node) -> Option<[Image; 2]> {
    match &node.operation {
        Operation::Convolve(layer) => Some([layer.image, layer.result()?]),
        Operation::Pool { image, window, .. } => {
            Some([*image, window.over(*image, image.channels)?])
        }
        _ => None,
    }
}

pub struct Images<'g> {
    graph: &'g Graph,
    /// The furthest that each channel went from zero, in each view that is read.
    reaches: BTreeMap<View, Vec<f32>>,
    /// By the value that each convolution makes.
    moments: BTreeMap<Value, Moments>,
    /// The value that holds a view's integers, once there is one.
    rounded: BTreeMap<View, Value>,
}

impl<'g> Images<'g> {
    /// For a calibration of this many `rows`.
    pub fn new(graph: &'g Graph, rows: usize) -> Self {
        let (mut reaches, mut moments) = (BTreeMap::new(), BTreeMap::new());
        for (node, value) in graph.nodes.iter().zip((1..).map(Value)) {
            for (&source, image) in node.sources.iter().zip(shapes(node).into_iter().flatten()) {
                reaches.insert((source, image.channels), vec![0.0; image.channels]);
            }
            if let Operation::Convolve(layer) = &node.operation {
                let places = rows * node.width / layer.linear.outputs();
                moments.insert(value, Moments::new(layer, places));
            }
        }
        Self { graph, reaches, moments, rounded: BTreeMap::new() }
    }

    /// Takes in every value of one calibration row.
    pub fn observe(&mut self, values: &[Vec<f32>]) {
        for (&(value, channels), reaches) in &mut self.reaches {
            for pixel in values[value.0].chunks(channels) {
                for (reach, x) in reaches.iter_mut().zip(pixel).filter(|(_, x)| x.is_finite()) {
                    *reach = reach.max(x.abs());
                }
            }
        }
        for (value, moments) in &mut self.moments {
            let node = &self.graph.nodes[value.0 - 1];
            if let Operation::Convolve(layer) = &node.operation {
                moments.observe(layer, &values[node.sources[0].0]);
            }
        }
    }

    fn gains(&self, view: View) -> Vec<f64> {
        let reaches = &self.reaches[&view];
        let widest = reaches.iter().copied().fold(0.0, f32::max);
        let widest = if widest > 1e-20 { widest } else { 1.0 };
        // An input's channels may be in any units; those of a layer are alike.
        let hidden = self.graph.maker(view.0).is_some_and(|node| {
            matches!(node.operation, Operation::Convolve(_) | Operation::Add(_))
        });
        let reach = |&reach: &f32| {
            if hidden || reach <= 1e-20 { reach.max(widest * LEAST_REACH) } else { reach }
        };
        reaches.iter().map(|x| f64::from(i16::MAX) / (f64::from(reach(x)) * HEADROOM)).collect()
    }

    /// Whether only images of its own channels are made of `view`.
    fn stays_rounded(&self, view @ (value, channels): View) -> bool {
        let reads_it_so = |node: &Node| {
            node.sources.iter().enumerate().all(|(at, &source)| {
                source != value
                    || shapes(node).is_some_and(|shapes| shapes[at].channels == channels)
            })
        };
        self.reaches.contains_key(&view) && self.graph.nodes.iter().all(reads_it_so)
    }

    fn runtime_images(&self, value: Value, image: Image) -> Result<ops::Images> {
        Ok(ops::Images {
            count: narrow(self.graph.width(value) / image.values())?,
            size: [narrow(image.height)?, narrow(image.width)?],
            channels: narrow(image.channels)?,
        })
    }

    /// The value that holds `source` rounded. If there is none, a step is added that makes it.
    fn round(
        &mut self,
        source: Value,
        image: Image,
        steps: &mut Vec<Lowered>,
        weights: &mut Weights,
    ) -> Result<Value> {
        let view = (source, image.channels);
        if let Some(&rounded) = self.rounded.get(&view) {
            return Ok(rounded);
        }
        let lines = lines(self.gains(view)).map(|gain| Rounding { centre: [0.0; LINE], gain });
        let at = weights.push_lines(&Vec::from_iter(lines))?;
        let op = Op::Round(ops::Round { images: self.runtime_images(source, image)?, at });
        // A number that no value of the graph has.
        let target = Value(self.graph.output().0 + 1 + steps.len());
        steps.push(Lowered { op, sources: vec![source], target });
        self.rounded.insert(view, target);
        Ok(target)
    }

    /// Adds the steps of the convolution or pooling that makes `target`.
    pub fn lower(
        &mut self,
        target: Value,
        steps: &mut Vec<Lowered>,
        weights: &mut Weights,
    ) -> Result<()> {
        let node = &self.graph.nodes[target.0 - 1];
        let shapes @ [image, result] = shapes(node).context("a window does not fit its image")?;
        let (mut sources, mut read) = (Vec::new(), Vec::new());
        for (&source, image) in node.sources.iter().zip(shapes) {
            sources.push(self.round(source, image, steps, weights)?);
            read.push(self.gains((source, image.channels)));
        }
        let (images, view) =
            (self.runtime_images(node.sources[0], image)?, (target, result.channels));
        let rounded = self.stays_rounded(view)
            && !matches!(&node.operation, Operation::Convolve(layer)
                if !matches!(layer.activation, Activation::Identity | Activation::Relu));
        let written = if rounded { self.gains(view) } else { vec![1.0; result.channels] };
        let op = match &node.operation {
            Operation::Convolve(layer) => {
                let moments = self.moments.remove(&target).context("a layer is lowered twice")?;
                let residual = read.get(1).map(Vec::as_slice);
                let gains = Gains { source: &read[0], residual, result: &written };
                Op::Convolve(ops::Convolve {
                    images,
                    window: runtime_window(layer.window)?,
                    outputs: narrow(result.channels)?,
                    at: filters::quantise(layer, moments, gains, weights)?,
                    activation: layer.activation,
                    residual: residual.is_some(),
                    rounded,
                })
            }
            &Operation::Pool { window, pooling, .. } => {
                let scales = written.iter().zip(&read[0]).map(|(written, read)| written / read);
                let at = weights.push_lines(&Vec::from_iter(lines(scales.collect())))?;
                Op::Pool(ops::Pool {
                    images,
                    window: runtime_window(window)?,
                    pooling,
                    at,
                    rounded,
                })
            }
            _ => bail!("the node does not work on images"),
        };
        if rounded {
            self.rounded.insert(view, target);
        }
        steps.push(Lowered { op, sources, target });
        Ok(())
    }
}

/// `values` in lines, the last of which is filled with zeros.
fn lines(values: Vec<f64>) -> impl Iterator<Item = [f32; LINE]> {
    (0..values.len()).step_by(LINE).map(move |start| {
        std::array::from_fn(|lane| values.get(start + lane).map_or(0.0, |&x| x as f32))
    })
}

fn runtime_window(Window { size, stride, padding }: Window) -> Result<ops::Window> {
    let pair = |[a, b]: [usize; 2]| anyhow::Ok([narrow(a)?, narrow(b)?]);
    let [[top, left], [bottom, right]] =
        [pair([padding[0], padding[1]])?, pair([padding[2], padding[3]])?];
    Ok(ops::Window {
        size: pair(size)?,
        stride: pair(stride)?,
        padding: [top, left, bottom, right],
    })
}
