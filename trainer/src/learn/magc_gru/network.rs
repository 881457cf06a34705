//! The MAGC-GRU network in Burn, and its export to the float graph.

use super::Settings;
use crate::graph::{self, Activation, Graph, Operation, Readout, Value};
use crate::learn::layout::{Layout, Tables};
use crate::learn::neural::Network;
use crate::learn::neural::layers::{Attention, Cell, Dense, Maker, mix, tensor, values};
use crate::learn::neural::primitives::{product, repeat, softmax};
use crate::learn::panel::Panel;
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use offblock_airport::Signal;

/// The days that each branch reads, oldest first: the last week, the same weekday of the last two
/// weeks, and the same day of the last three months.
const BRANCHES: [&[i8]; 3] = [&[7, 6, 5, 4, 3, 2, 1], &[14, 7], &[90, 60, 30]];
const DAYS_AHEAD: usize = 5;
/// Hidden units of the scorer of time steps.
const SCORER_UNITS: usize = 8;

/// Hidden units on an airport's own latest day.
const OWN_UNITS: usize = 8;
/// What the directed graph's weights are multiplied by. There is one for each pair of airports, so
/// they must learn slowly.
const UPSTREAM_PACE: f32 = 0.2;

/// Where the network's inputs lie in a row.
#[derive(Clone, Debug)]
pub struct Inputs {
    branches: Vec<Tables>,
    calendar: Option<CalendarInputs>,
}

/// The inputs that the paper lacks.
#[derive(Clone, Copy, Debug)]
struct CalendarInputs {
    /// Slow levels. They have few independent values, so they get no hidden layer to memorise them.
    levels: Tables,
    /// An airport's own latest day and levels.
    own: Tables,
    yesterday: Tables,
    /// The weights, and the usual totals, of the days ahead.
    weights: Tables,
    usual: Tables,
}

/// A layer, or a few, from one table to the days ahead.
#[derive(Module, Debug)]
struct Shortcut {
    /// A directed graph, which a graph of embeddings cannot be: weather moves one way.
    upstream: Option<Param<Tensor<2>>>,
    hidden: Option<Dense>,
    head: Dense,
    #[module(skip)]
    tables: Tables,
}

impl Shortcut {
    fn upstream(&self) -> Option<Tensor<2>> {
        Some(self.upstream.as_ref()?.val() * UPSTREAM_PACE)
    }

    fn forward(&self, x: Tensor<3>) -> Tensor<2> {
        let x: Tensor<2> =
            self.upstream().into_iter().fold(x, |x, graph| mix(graph, x)).flatten(0, 1);
        self.head.forward(self.hidden.iter().fold(x, |x, layer| relu(layer.forward(x))))
    }

    fn export(&self, graph: &mut Graph, airports: usize) -> Value {
        let mix = self
            .upstream()
            .map(|edges| Operation::Mix { adjacency: values(edges), width: self.tables.columns });
        let hidden =
            self.hidden.as_ref().map(|layer| Operation::Dense(layer.export(), Activation::Relu));
        let operations =
            [mix, hidden, Some(Operation::Dense(self.head.export(), Activation::Identity))];
        let table = self.tables.of_graph(graph, airports);
        operations.into_iter().flatten().fold(table, |x, operation| graph.push(operation, &[x]))
    }
}

impl Inputs {
    pub fn new(settings: &Settings) -> (Self, Layout) {
        use Signal::*;
        let mut layout = Layout::default();
        let day = |&lag: &i8| {
            if settings.calendar {
                vec![(Anomaly, lag), (NetworkAnomaly, lag)]
            } else {
                vec![(Score, lag)]
            }
        };
        let branches = BRANCHES
            .iter()
            .take(settings.branches)
            .map(|lags| layout.push(lags.iter().map(day)))
            .collect();
        let calendar = settings.calendar.then(|| {
            let ahead = |signal| Vec::from_iter((0..DAYS_AHEAD as i8).map(|day| (signal, -day)));
            let own = vec![(Anomaly, 1), (Score, 1), (Level, 7), (Level, 28), (NetworkAnomaly, 1)];
            let levels =
                vec![(Level, 3), (Level, 28), (Level, 90), (NetworkLevel, 7), (NetworkLevel, 28)];
            let tables = [levels, own, vec![(Anomaly, 1)], ahead(Weight), ahead(UsualScore)];
            let [levels, own, yesterday, weights, usual] = tables.map(|table| layout.push([table]));
            CalendarInputs { levels, own, yesterday, weights, usual }
        });
        (Self { branches, calendar }, layout)
    }
}

#[derive(Module, Debug)]
struct Branch {
    /// Each airport's embedding, from which the graph is made.
    embeddings: Option<Param<Tensor<2>>>,
    #[module(skip)]
    self_loops: Tensor<2>,
    convolution: Dense,
    spatial: Option<Attention>,
    gru: Cell,
    /// The two layers that score time steps, or none.
    temporal: Vec<Dense>,
    head: Dense,
}

impl Branch {
    /// `I + softmax(ReLU(E·Eᵀ))`.
    fn adjacency(&self) -> Option<Tensor<2>> {
        let embeddings = self.embeddings.as_ref()?.val();
        Some(
            softmax(relu(product(embeddings.clone(), embeddings.transpose())))
                + self.self_loops.clone(),
        )
    }

    /// The days ahead for each airport of each row. `x` is indexed by day (of all rows), airport and signal.
    fn forward(&self, x: Tensor<3>, days: usize) -> Tensor<2> {
        let [tables, airports, _] = x.dims();
        let mixed = self.adjacency().into_iter().fold(x, |x, adjacency| mix(adjacency, x));
        let convolved: Tensor<3> =
            self.convolution.forward(mixed).reshape([tables as i32, airports as i32, -1]);
        let attended = self.spatial.iter().fold(convolved, |x, attention| attention.forward(x));
        let (rows, width) = (tables / days, attended.dims()[2]);
        let by_day = attended.reshape([rows, days, airports * width]).swap_dims(0, 1).reshape([
            days,
            rows * airports,
            width,
        ]);
        let mut states = self.gru.forward(by_day);
        let [hidden, score] = &self.temporal[..] else {
            return self.head.forward(states.swap_remove(days - 1));
        };
        let states: Tensor<3> =
            Tensor::cat(states, 1).reshape([(rows * airports) as i32, days as i32, -1]);
        let scores = score.forward(hidden.forward(states.clone()).tanh());
        self.head.forward(product(softmax(scores.reshape([rows * airports, 1, days])), states))
    }

    fn export(&self, graph: &mut Graph, tables: Tables, airports: usize) -> Value {
        let mut x = tables.of_graph(graph, airports);
        if let Some(adjacency) = self.adjacency() {
            x = graph
                .push(Operation::Mix { adjacency: values(adjacency), width: tables.columns }, &[x]);
        }
        x = graph.push(Operation::Dense(self.convolution.export(), Activation::Identity), &[x]);
        if let Some(attention) = &self.spatial {
            x = graph.push(Operation::Attention(Box::new(attention.export(airports))), &[x]);
        }
        let readout = match &self.temporal[..] {
            [hidden, score] => Readout::Attended { hidden: hidden.export(), score: score.export() },
            _ => Readout::Last,
        };
        let gru = graph::Recurrent { steps: tables.count, cell: self.gru.export(), readout };
        x = graph.push(Operation::Recurrent(Box::new(gru)), &[x]);
        graph.push(Operation::Dense(self.head.export(), Activation::Identity), &[x])
    }
}

#[derive(Module, Debug)]
pub struct MagcGru {
    branches: Vec<Branch>,
    shortcuts: Vec<Shortcut>,
    /// For each branch and shortcut, a weight for each output.
    fusion: Vec<Param<Tensor<2>>>,
    #[module(skip)]
    inputs: Inputs,
    airports: usize,
}

impl MagcGru {
    pub fn new(maker: &mut Maker, settings: &Settings, inputs: &Inputs, airports: usize) -> Self {
        let Settings { embedding, width, heads, units, .. } = *settings;
        let identity = (0..airports * airports).map(|at| f32::from(at % (airports + 1) == 0));
        let self_loops = tensor(identity.collect(), [airports, airports], &maker.device);
        let branch = |tables: &Tables| Branch {
            self_loops: self_loops.clone(),
            embeddings: settings.graph.then(|| maker.uniform([airports, embedding], 0.0, 1.0)),
            convolution: maker.dense(tables.columns, width),
            spatial: settings.attention.then(|| Attention::new(maker, width, heads)),
            gru: maker.gru(width, units),
            temporal: if settings.attention {
                vec![maker.dense(units, SCORER_UNITS), maker.dense(SCORER_UNITS, 1)]
            } else {
                Vec::new()
            },
            head: maker.silent(units, DAYS_AHEAD),
        };
        let branches: Vec<Branch> = inputs.branches.iter().map(branch).collect();
        let mut shortcuts = Vec::new();
        if let Some(CalendarInputs { levels, own, yesterday, .. }) = inputs.calendar {
            let plain = |head, tables| Shortcut { upstream: None, hidden: None, head, tables };
            shortcuts.push(plain(maker.silent(levels.columns, DAYS_AHEAD), levels));
            let hidden = Some(maker.dense(own.columns, OWN_UNITS));
            shortcuts.push(Shortcut { hidden, ..plain(maker.silent(OWN_UNITS, DAYS_AHEAD), own) });
            let upstream = Some(maker.uniform([airports, airports], 0.0, 0.0));
            shortcuts.extend(
                settings
                    .graph
                    .then(|| Shortcut { upstream, ..plain(maker.fading(DAYS_AHEAD), yesterday) }),
            );
        }
        let parts = branches.len() + shortcuts.len();
        let fusion =
            (0..parts).map(|_| maker.uniform([1, airports * DAYS_AHEAD], 0.25, 0.0)).collect();
        Self { branches, shortcuts, fusion, inputs: inputs.clone(), airports }
    }

    /// The first branch's learned graph, without its self-loops: a row for each airport.
    pub fn learned_graph(&self) -> Option<Vec<f32>> {
        let mut adjacency = values(self.branches[0].adjacency()?);
        adjacency.iter_mut().step_by(self.airports + 1).for_each(|own| *own -= 1.0);
        Some(adjacency)
    }

    /// The graph, which gives totals in their own unit. The adjacency is worked out here, once.
    pub fn export(&self, panel: &Panel) -> Graph {
        let (mut graph, airports) = (Graph::new(panel.inputs()), self.airports);
        let (mut fusion, mut fused) = (self.fusion.iter(), None);
        let mut fuse = |graph: &mut Graph, part: Value| {
            let weights = fusion.next().map(|shares| values(shares.val())).unwrap_or_default();
            let constant = vec![0.0; if fused.is_some() { 0 } else { weights.len() }];
            let sources = Vec::from_iter([part].into_iter().chain(fused));
            fused = Some(graph.push(Operation::Blend { weights, constant }, &sources));
        };
        for (branch, &tables) in self.branches.iter().zip(&self.inputs.branches) {
            let days = branch.export(&mut graph, tables, airports);
            fuse(&mut graph, days);
        }
        for shortcut in &self.shortcuts {
            let days = shortcut.export(&mut graph, airports);
            fuse(&mut graph, days);
        }
        if let Some(CalendarInputs { weights, usual, .. }) = self.inputs.calendar {
            let sources = [graph.output(), weights.of_graph(&mut graph, airports)];
            let sources =
                [graph.push(Operation::Multiply, &sources), usual.of_graph(&mut graph, airports)];
            graph.push(
                Operation::Blend {
                    weights: vec![1.0; airports * DAYS_AHEAD],
                    constant: Vec::new(),
                },
                &sources,
            );
        }
        let unstandardise =
            Operation::Blend { weights: panel.for_outputs(1), constant: panel.for_outputs(0) };
        graph.push(unstandardise, &[graph.output()]);
        graph
    }
}

impl Network for MagcGru {
    fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        let (read, shape) = (
            |tables: Tables| tables.of_rows(&rows, self.airports),
            [rows.dims()[0], self.airports * DAYS_AHEAD],
        );
        let branches = self.branches.iter().zip(&self.inputs.branches);
        let mut parts: Vec<Tensor<2>> =
            branches.map(|(branch, &tables)| branch.forward(read(tables), tables.count)).collect();
        parts.extend(self.shortcuts.iter().map(|shortcut| shortcut.forward(read(shortcut.tables))));
        let weighed = parts
            .into_iter()
            .zip(&self.fusion)
            .map(|(part, shares)| part.reshape(shape) * repeat(shares.val(), shape[0]));
        let fused = weighed.reduce(|sum, part| sum + part).expect("there is a branch");
        match self.inputs.calendar {
            Some(CalendarInputs { weights, usual, .. }) => {
                fused * read(weights).reshape(shape) + read(usual).reshape(shape)
            }
            None => fused,
        }
    }

    fn estimate_activation_count(&self) -> usize {
        let count_branch = |(branch, tables): (&Branch, &Tables)| {
            let attention = branch.spatial.as_ref();
            let attention = attention.map_or(0, |it| it.estimate_activation_count(self.airports));
            tables.count * (attention + self.airports * branch.gru.estimate_activation_count())
        };
        self.branches.iter().zip(&self.inputs.branches).map(count_branch).sum()
    }
}
