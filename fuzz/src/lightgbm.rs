//! The LightGBM reader, and then the compiler. A model that is accepted must give the sums of the
//! leaves that its trees reach in floating point, and so must the canonical text written from it.

use crate::Target;
use crate::model::assert_evaluates_alike;
use offblock::compile::{Labels, Program, Trees};
use offblock::graph::trees::{Child, Ensemble, Test, Tree};
use offblock::graph::{Activation, Operation};
use offblock::import::{lightgbm, precision};
use offblock::lightgbm::TextModel;
use offblock::specimens::{self, AWKWARD};

pub const TARGET: Target = Target { name: "lightgbm", check, samples, words: Some(WORDS) };

const WORDS: &str = "0|1|2|3|4|5|6|8|9|10|-1|-2|-3|31|32|255|256|65535|65536|2147483647|-2147483648|\
    4294967295|18446744073709551615|-0|0.5|1e-35|-1e-35|1e-320|1e38|-3e38|1e300|-1e300|inf|-inf|nan|| |\
    =|\n|\r\n|\0|Tree=1|average_output\n|is_linear=1|end of trees|num_cat|binary sigmoid:1e30|poisson|\
    multiclass num_class:2|multiclassova num_class:2 sigmoid:1|regression sqrt|cross_entropy|\
    num_class:200000000e-8|+1|01|1e0|1.0";

const PROBES: usize = 28;
/// A wider model is read but not compiled.
const MOST_INPUTS: usize = 250;

const HEAD: &str = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n\
    max_feature_idx=2\nobjective=regression\nfeature_names=wind hour carrier\n\
    feature_infos=[0:40] [0:23] -1:0:1:33\n";
const TREES: &str = "\nTree=0\nnum_leaves=4\nnum_cat=1\nsplit_feature=0 2 1\nsplit_gain=9 4 1\n\
    threshold=12.5 0 1.0000000180025095e-35\ndecision_type=10 1 6\nleft_child=1 -1 -2\n\
    right_child=2 -3 -4\nleaf_value=-1.5 0.25 2 7\ncat_boundaries=0 2\ncat_threshold=5 2\n\
    is_linear=0\nshrinkage=1\n\n\nTree=1\nnum_leaves=3\nnum_cat=0\nsplit_feature=0 0\n\
    threshold=3 -0.5\ndecision_type=2 8\nleft_child=1 -1\nright_child=-2 -3\n\
    leaf_value=0.5 -0.125 1\n\n\nend of trees\n";

fn samples() -> Vec<Vec<u8>> {
    let plain = [HEAD, TREES].concat();
    let two = plain.replace("class=1", "class=2").replace("iteration=1", "iteration=2");
    let mut texts = vec![
        plain.replace('\n', "\r\n"),
        plain.replace("regression", "regression sqrt"),
        plain.replace("regression", "binary sigmoid:0.7\naverage_output"),
        two.replace("regression", "multiclassova num_class:2 sigmoid:1"),
        two.replace("regression", "multiclass num_class:2"),
        plain.replace("=12.5", "=16777217.5").replace("=3 -0.5", "=16777216.5 16777218.5"),
        plain,
    ];
    for node in specimens::all().into_iter().flat_map(|specimen| specimen.graph.nodes) {
        if let Operation::Forest(parts) = node.operation {
            texts.extend(parts.into_iter().map(|part| part.ensemble.text));
        }
    }
    texts.sort();
    texts.dedup();
    texts.into_iter().filter(|text| text.len() < 32 << 10).map(String::into_bytes).collect()
}

/// Rows that probe the splits, and a row of each awkward value.
fn rows(ensemble: &Ensemble) -> Vec<f32> {
    let probes = lightgbm::probes(ensemble).into_iter().take(PROBES * ensemble.inputs());
    probes.chain(AWKWARD.into_iter().flat_map(|x| vec![x; ensemble.inputs()])).collect()
}

fn largest_leaf(tree: &Tree) -> f64 {
    let children = tree.splits.iter().flat_map(|split| split.children).chain([tree.root]);
    children
        .map(|child| if let Child::Leaf(value) = child { value.abs() } else { 0.0 })
        .fold(0.0, f64::max)
}

/// LightGBM's parser receives only the canonical text, which must be plain ASCII, describe the same
/// model, and be its own canonical text.
fn assert_canonical_text_is_equivalent(ensemble: &Ensemble, rows: &[f32]) {
    let text = TextModel::parse(&ensemble.text).unwrap().to_canonical_text();
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" \n=_:.-".contains(&byte)));
    assert_eq!(TextModel::parse(&text).unwrap().to_canonical_text(), text);
    let canonical = Ensemble::try_from(text).unwrap();
    assert_eq!((canonical.link, canonical.finish), (ensemble.link, ensemble.finish));
    for row in rows.chunks(ensemble.inputs()) {
        assert_eq!(canonical.sums(row), ensemble.sums(row));
    }
}

/// An `f64` on or just past a threshold, once encoded, must reach the leaves that it would have.
fn assert_encoding_keeps_branches(source: &Ensemble) {
    let mut separated = source.clone();
    let Ok(inputs) = precision::separate_thresholds(&mut separated) else { return };
    let splits = source.trees.iter().flat_map(|tree| &tree.splits);
    for (before, after) in splits.zip(separated.trees.iter().flat_map(|tree| &tree.splits)) {
        let input = inputs.iter().find(|input| input.index == before.input);
        if let (Some(input), &Test::AtMost(threshold, _)) = (input, &before.test)
            && (1e-30..1e300).contains(&threshold.abs())
        {
            assert!(after.test.passes(input.encode(threshold)), "{threshold}");
            assert!(!after.test.passes(input.encode(threshold.next_up())), "{threshold}");
        }
    }
}

fn check(bytes: &[u8]) -> bool {
    let Ok(ensemble) = Ensemble::try_from(String::from_utf8_lossy(bytes).into_owned()) else {
        return false;
    };
    if ensemble.inputs() > MOST_INPUTS {
        return true;
    }
    let (rows, graph) = (rows(&ensemble), lightgbm::graph(ensemble.clone()));
    assert_canonical_text_is_equivalent(&ensemble, &rows);
    assert_encoding_keeps_branches(&ensemble);
    let compile = |trees| Program::compile_with(&graph, &rows, trees)?.file(&Labels::default());
    let Ok(file) = compile(Trees::Ranked) else { return false };
    let grove = compile(Trees::Direct).unwrap();
    assert_evaluates_alike(&file.model(), &rows);
    assert_evaluates_alike(&grove.model(), &rows);
    assert_eq!(grove.evaluate(&rows).unwrap(), file.evaluate(&rows).unwrap());
    if ensemble.link == Activation::Identity && ensemble.finish.is_none() {
        let reach: f64 = ensemble.trees.iter().map(largest_leaf).sum();
        let sums = rows.chunks(ensemble.inputs()).flat_map(|row| ensemble.sums(row));
        for (ours, sum) in file.evaluate(&rows).unwrap().into_iter().zip(sums) {
            let error = f64::from(ours) - sum.clamp(f32::MIN.into(), f32::MAX.into());
            assert!(error.abs() <= reach * 1e-3 + 1e-30, "{ours} for {sum}");
        }
    }
    true
}
