//! The temporal and spatial encoders in Burn, and their export to the float graph.

use super::Settings;
use crate::graph::{self, Activation, Graph, Operation, Readout};
use crate::learn::layout::{Layout, Tables};
use crate::learn::neural::Network;
use crate::learn::neural::layers::{Cell, Dense, Maker, mix, tensor, values};
use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use offblock_airport::Signal;

/// Hours that the graph convolutions read.
const SPATIAL_HOURS: i8 = 4;

/// Where the model's inputs lie in a row.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    temporal: Tables,
    spatial: Tables,
    /// What the trees read beside the encodings.
    pub direct: Tables,
}

impl Inputs {
    /// `live` says whether the display hears flights, or only totals.
    pub fn new(settings: &Settings, live: bool) -> (Self, Layout) {
        use Signal::*;
        let mut layout = Layout::default();
        let hour = |lag| {
            if settings.lags {
                vec![(Score, lag), (Anomaly, lag), (UsualScore, lag - 1)]
            } else {
                vec![(Score, lag)]
            }
        };
        let temporal = layout.push((1..=settings.hours as i8).rev().map(hour));
        let spatial = layout.push([(1..=SPATIAL_HOURS).flat_map(hour).collect()]);
        let mut direct = Vec::from([1, 2, 3, 4, 24].map(|lag| (Total, lag)));
        direct.extend([
            (Usual, 0),
            (Usual, 1),
            (Mean, 0),
            (Hour, 0),
            (Weekday, 0),
            (Level, 3),
            (Level, 8),
            (Level, 24),
        ]);
        direct.extend([(NetworkAnomaly, 1), (NetworkLevel, 4), (NetworkLevel, 24)]);
        if live {
            direct.extend([
                (Scheduled, 0),
                (Scheduled, 1),
                (KnockOns, 0),
                (Overdue, 0),
                (RunningDelay, 1),
                (RunningDelay, 2),
            ]);
            direct.extend(
                [CancelledShare, Wind, Visibility, Precipitation].map(|signal| (signal, 0)),
            );
        }
        (Self { temporal, spatial, direct: layout.push([direct]) }, layout)
    }
}

/// `D^-½ (A + I) D^-½`, where an airport takes from another by the flights that come from there.
/// The busiest route counts as one, so that the self-loops are not lost beside thousands of flights.
pub fn adjacency(routes: &[f32]) -> Vec<f32> {
    let (airports, busiest) = (routes.len().isqrt(), routes.iter().copied().fold(1e-9, f32::max));
    let edge =
        |to: usize, from: usize| routes[from * airports + to] / busiest + f32::from(to == from);
    let degrees: Vec<f32> =
        (0..airports).map(|to| (0..airports).map(|from| edge(to, from)).sum()).collect();
    let pairs = (0..routes.len()).map(|at| (at / airports, at % airports));
    pairs.map(|(to, from)| edge(to, from) / (degrees[to] * degrees[from]).sqrt()).collect()
}

#[derive(Module, Debug)]
pub struct Encoders {
    lstm: Cell,
    convolutions: [Dense; 2],
    /// Trains the encoders on the target, and is then left behind.
    head: Dense,
    #[module(skip)]
    inputs: Inputs,
    #[module(skip)]
    adjacency: Tensor<2>,
}

impl Encoders {
    pub fn new(
        maker: &mut Maker,
        settings: &Settings,
        inputs: Inputs,
        adjacency: Vec<f32>,
    ) -> Self {
        let Settings { temporal_units, spatial_units, .. } = *settings;
        let airports = adjacency.len().isqrt();
        Self {
            lstm: maker.lstm(inputs.temporal.columns, temporal_units),
            convolutions: [
                maker.dense(inputs.spatial.columns, 2 * spatial_units),
                maker.dense(2 * spatial_units, spatial_units),
            ],
            head: maker.dense(temporal_units + spatial_units, 1),
            inputs,
            adjacency: tensor(adjacency, [airports, airports], &maker.device),
        }
    }

    /// A graph that gives each airport's temporal encoding, followed by its spatial one.
    pub fn export(&self, inputs: usize) -> Graph {
        let (mut graph, airports) = (Graph::new(inputs), self.adjacency.dims()[0]);
        let lstm = graph::Recurrent {
            steps: self.inputs.temporal.count,
            cell: self.lstm.export(),
            readout: Readout::Last,
        };
        let (units, hours) = (lstm.units(), self.inputs.temporal.of_graph(&mut graph, airports));
        let temporal = graph.push(Operation::Recurrent(Box::new(lstm)), &[hours]);
        let mut spatial = self.inputs.spatial.of_graph(&mut graph, airports);
        for (layer, activation) in
            self.convolutions.iter().zip([Activation::Relu, Activation::Identity])
        {
            let layer = layer.export();
            let mixed = graph.push(
                Operation::Mix { adjacency: values(self.adjacency.clone()), width: layer.inputs() },
                &[spatial],
            );
            spatial = graph.push(Operation::Dense(layer, activation), &[mixed]);
        }
        graph.push(Operation::Join([units, graph.width(spatial) / airports]), &[temporal, spatial]);
        graph
    }
}

impl Network for Encoders {
    fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        let ([count, _], airports, Inputs { temporal, spatial, .. }) =
            (rows.dims(), self.adjacency.dims()[0], self.inputs);
        let hours = temporal.of_rows(&rows, airports).reshape([
            count,
            temporal.count,
            airports * temporal.columns,
        ]);
        let mut states = self.lstm.forward(hours.swap_dims(0, 1).reshape([
            temporal.count,
            count * airports,
            temporal.columns,
        ]));
        let adjacency = self.adjacency.clone();
        let [first, second] = &self.convolutions;
        let hidden = relu(first.forward(mix(adjacency.clone(), spatial.of_rows(&rows, airports))));
        let encoding =
            second.forward(mix(adjacency, hidden.reshape([count as i32, airports as i32, -1])));
        self.head
            .forward(Tensor::cat(vec![states.swap_remove(temporal.count - 1), encoding], 1))
            .reshape([count, airports])
    }

    fn estimate_activation_count(&self) -> usize {
        let temporal = self.inputs.temporal.count * self.lstm.estimate_activation_count();
        let spatial = 4 * self.convolutions.iter().map(Dense::count_outputs).sum::<usize>();
        self.adjacency.dims()[0] * (temporal + spatial)
    }
}
