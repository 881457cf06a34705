//! The gate model, and forests of other shapes that LightGBM trains on the same flights.

use super::{Case, Entry, Sample, shipped};
use anyhow::{Context, Result};
use offblock::graph::trees::Ensemble;
use offblock::graph::{Boosted, Graph, Operation, Value};
use offblock_runtime::Isa;

/// The rows for a forest of this many leaves in all. The fewer they are, the more rows it takes
/// for a branch predictor not to learn their paths by heart.
fn rows(leaves: usize) -> usize {
    if leaves < 1000 { 16_384 } else { 1024 }
}

pub fn all() -> Vec<Entry> {
    let targets = if Isa::best().name() == "avx512" { [5.0, 10.0] } else { [2.0, 4.0] };
    vec![
        Entry::other("forest, 20 trees of 31 leaves", |on| numbers(on, 20, 31, 61)),
        Entry::other("forest, 50 trees of 31 leaves", |on| numbers(on, 50, 31, 61)),
        Entry::other("forest, 100 trees of 31 leaves", |on| numbers(on, 100, 31, 61)),
        Entry::other("forest, 50 trees of 15 leaves, 20 features", |on| numbers(on, 50, 15, 20)),
        Entry { name: "forest, the gate model's P50 alone", targets, make: median },
        Entry { name: "forest, the gate model", targets, make: gate },
        Entry::other("forest, the gate model three times over", thrice),
        Entry::other("forest, 40 trees of 255 leaves", |on| numbers(on, 40, 255, 61)),
        Entry::other("forest, 100 trees of 127 leaves", |on| numbers(on, 100, 127, 61)),
        Entry::other("forest, 50 trees of 63 leaves, 183 features", |on| numbers(on, 50, 63, 183)),
        Entry::other("forest, 100 trees of 31 leaves, categories", |on| categories(on, 100, 31)),
        Entry::other("forest, 16 trees of 127 leaves, categories", |on| categories(on, 16, 127)),
    ]
}

fn gate(sample: &Sample) -> Result<Case> {
    let model = shipped("gate")?;
    let rows =
        sample.spread(rows(usize::MAX)).flat_map(|at| sample.row(at, model.training.graph.inputs));
    Ok(Case { rows: rows.collect(), model })
}

fn median(sample: &Sample) -> Result<Case> {
    let gate = gate(sample)?;
    forest(vec![gate.forest().context("the gate model is not a forest")?[1].clone()], gate.rows)
}

/// A large forest that the peers need not compile anew.
fn thrice(sample: &Sample) -> Result<Case> {
    let gate = gate(sample)?;
    forest([gate.forest().context("the gate model is not a forest")?; 3].concat(), gate.rows)
}

fn forest(parts: Vec<Boosted>, rows: Vec<f32>) -> Result<Case> {
    let mut graph = Graph::new(parts[0].ensemble.inputs());
    graph.push(Operation::Forest(parts), &[Value::INPUT]);
    Case::new(graph, rows)
}

/// Trains on each example's `row`, in which the first `categories` values are categories.
fn trained(
    sample: &Sample,
    [trees, leaves, categories]: [usize; 3],
    row: impl Fn(usize) -> Vec<f32>,
) -> Result<Case> {
    let labelled = |at: usize| row(at).into_iter().chain([sample.examples[at].label]);
    let table = Vec::from_iter((0..sample.examples.len()).flat_map(labelled));
    let settings = serde_json::json!({
        "width": row(0).len(),
        "trees": trees,
        "leaves": leaves,
        "categories": Vec::from_iter(0..categories),
    });
    let text = sample.workshop.prepare("train.txt", &[&sample.workshop.rows(&table)?], settings)?;
    let ensemble = Ensemble::try_from(std::fs::read_to_string(text)?)?;
    forest(
        vec![Boosted { ensemble, base: None }],
        sample.spread(rows(trees * leaves)).flat_map(row).collect(),
    )
}

fn numbers(sample: &Sample, trees: usize, leaves: usize, width: usize) -> Result<Case> {
    trained(sample, [trees, leaves, 0], |at| sample.row(at, width).collect())
}

fn categories(sample: &Sample, trees: usize, leaves: usize) -> Result<Case> {
    trained(sample, [trees, leaves, 3], |at| {
        [&sample.examples[at].categories[..], &sample.examples[at].features].concat()
    })
}

/// 200 trees of 31 leaves on 32 features, which are spread over an `i16`, as emlearn needs them.
pub fn for_emlearn(sample: &Sample) -> Result<Case> {
    let scaled = sample.scaled(32);
    trained(sample, [200, 31, 0], |at| scaled(at).iter().map(|x| (x * 32_000.0).round()).collect())
}
