//! Forests that strain the encoding, against the plain walk through their float trees.

use offblock::compile::{Labels, Program, Trees};
use offblock::graph::trees::{Child, Ensemble, Missing, Split, Test, Tree};
use offblock::graph::{Boosted, Graph, Operation, Value};
use offblock::model_file::ModelFile;
use offblock::validate::Verdict;
use offblock_runtime::format::{self, WEIGHTS_AT};
use offblock_runtime::ops::Op;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A tree in which each split has a leaf on its left and the next split on its right.
fn chain(tests: impl Iterator<Item = (usize, Test)>, leaf: impl Fn(usize) -> f64) -> Tree {
    let split = |(at, (input, test))| {
        let children = [Child::Leaf(leaf(at)), Child::Split(at + 1)];
        Split { input, test, children, gain: 0.0 }
    };
    let mut splits = Vec::from_iter(tests.enumerate().map(split));
    let count = splits.len();
    splits[count - 1].children[1] = Child::Leaf(leaf(count));
    Tree { output: 0, root: Child::Split(0), splits }
}

fn graph(trees: Vec<Tree>, inputs: usize) -> Graph {
    let gate = offblock::training::Training::read("../models/gate.obm".as_ref()).unwrap();
    let Operation::Forest(parts) = &gate.graph.nodes[0].operation else { panic!("not a forest") };
    let input_names = vec![String::new(); inputs];
    let ensemble = Ensemble { trees, input_names, ..parts[0].ensemble.clone() };
    let mut graph = Graph::new(inputs);
    graph.push(Operation::Forest(vec![Boosted { ensemble, base: None }]), &[Value::INPUT]);
    graph
}

fn compile(graph: &Graph, rows: &[f32], trees: Trees) -> anyhow::Result<ModelFile> {
    Program::compile_with(graph, rows, trees)?.file(&Labels::default())
}

/// Requires the float trees' outputs within `error`, and the same bits in every way of evaluating.
fn check(trees: Vec<Tree>, inputs: usize, rows: &[f32], error: f32) -> [ModelFile; 2] {
    let graph = graph(trees, inputs);
    [Trees::Ranked, Trees::Direct].map(|trees| {
        let file = compile(&graph, rows, trees).unwrap();
        for (ours, theirs) in file.evaluate(rows).unwrap().into_iter().zip(graph.evaluate(rows)) {
            assert!((ours - theirs).abs() <= error, "{trees:?}: {ours} for {theirs}");
        }
        let verdict = Verdict::on_host(&file, rows).unwrap();
        assert!(verdict.passed, "{trees:?}: {:?}", verdict.faults);
        file
    })
}

fn at_most(threshold: usize) -> Test {
    Test::AtMost(threshold as f64, Missing::Never)
}

#[test]
fn a_deep_tree_far_from_zero_keeps_its_precision_in_few_pieces() {
    let tree = chain((0..2000).map(|at| (0, at_most(at))), |at| 1e5 + (at % 7) as f64);
    let rows = Vec::from_iter((-1..2002).map(|x| x as f32));
    let [file, _] = check(vec![tree], 1, &rows, 0.02);
    // Its splits and leaves take 12,000 bytes, and its thresholds 8,000.
    assert!(file.bytes().len() < 26_000, "{} bytes", file.bytes().len());
}

#[test]
fn a_path_of_too_many_conditions_is_refused_with_its_remedy() {
    let tree = |depth| vec![chain((0..depth).map(|at| (at, at_most(0))), |at| at as f64)];
    let row = |stop| (0..300).map(move |at| f32::from(at != stop));
    let rows = Vec::from_iter((0..300).flat_map(row));
    check(tree(255), 300, &rows, 0.01);
    let error = compile(&graph(tree(300), 300), &rows, Trees::Fastest).err().unwrap().to_string();
    assert!(error.contains("max_depth=254"), "{error}");
}

#[test]
fn sets_of_every_size_share_banks_with_numbers() {
    let random = &mut StdRng::seed_from_u64(1);
    let mut test = |at: usize| match at % 3 {
        0 => (2, at_most(random.random_range(0..3000))),
        input => {
            let words = [1, 4, 5, 32, 33, 63, 64, 65, 100][random.random_range(0..9)];
            let sparse = |_| random.random::<u32>() & random.random::<u32>();
            (input - 1, Test::Among((0..words).map(sparse).collect()))
        }
    };
    let trees = Vec::from_iter((0..80).map(|_| chain((0..12).map(&mut test), |at| at as f64)));
    let edges = [f32::NAN, -1.0, -0.5, 31.0, 32.0, 2047.0, 2048.0, 3199.0, 3200.0, 3e9, -3e9];
    let value = |_| match edges.get(random.random_range(0..30)) {
        Some(&edge) => edge,
        None => random.random_range(0f32..60.0).powi(2),
    };
    check(trees, 3, &Vec::from_iter((0..3 * 300).map(value)), 0.05);
}

#[test]
fn inputs_are_compared_directly_where_few_splits_share_them_and_the_file_still_fits() {
    let operator = |trees: usize, splits: usize, inputs: usize| {
        let child = |at: usize| if at < splits { Child::Split(at) } else { Child::Leaf(at as f64) };
        let split = |tree: usize, at: usize| Split {
            input: (tree * splits + at) % inputs,
            test: at_most(at % 7),
            children: [child(2 * at + 1), child(2 * at + 2)],
            gain: 0.0,
        };
        let tree = |tree| Tree {
            output: 0,
            root: child(0),
            splits: (0..splits).map(|at| split(tree, at)).collect(),
        };
        let graph = graph((0..trees).map(tree).collect(), inputs);
        let file = compile(&graph, &vec![0.0; inputs], Trees::Fastest).unwrap();
        assert!(file.bytes().len() <= 384 << 10);
        file.model().steps().next().unwrap().op.name()
    };
    assert_eq!(operator(20, 8, 160), "grove");
    assert_eq!(operator(300, 8, 16), "forest");
    assert_eq!(operator(60, 250, 250), "grove");
    // As a grove these would take 391 KiB.
    assert_eq!(operator(100, 250, 250), "forest");
}

#[test]
fn a_grove_whose_walk_could_stray_is_refused() {
    let tree = chain((0..3).map(|at| (0, at_most(at))), |at| at as f64);
    let [_, file] = check(vec![tree], 1, &[0.5, 1.5, 2.5], 0.001);
    let Op::Grove(grove) = file.model().steps().next().unwrap().op else { panic!("not a grove") };
    let [group, split] = [grove.groups, grove.splits].map(|it| WEIGHTS_AT + 4 * it.at as usize);
    let faults = [
        ("an output that is lacking", group, 1),
        ("a trail without its end", group + 4, 3),
        ("an empty trail", group + 6, 0),
        ("a trail past the splits", group + 18, 2),
        ("a key that is lacking", split + 4, 2),
        ("a step that stays", split + 8, 0),
        ("a step into a split", split + 8, 20),
        ("a step past the end", split + 12, 64),
        ("an end that adds to the sum", split + 3 * 16 + 10, 1),
        ("an end that leads on", split + 3 * 16 + 12, 16),
    ];
    for (fault, at, byte) in faults {
        let mut bytes = file.bytes().to_vec();
        bytes[at] = byte;
        format::seal(&mut bytes);
        let error = ModelFile::new(&bytes).err().expect(fault).to_string();
        assert!(error.contains("a tree is not valid"), "{fault}: {error}");
    }
}
