//! Reads a LightGBM text model. What we cannot evaluate exactly is refused by name.

use crate::graph::Activation;
use crate::graph::trees::{Child, Ensemble, Finish, Missing, Split, Test, Tree};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::HashMap;
use std::str::FromStr;

/// The lines that LightGBM writes in the header, and in a tree. Those that are not read here are
/// records of training, which its predictions do not use either.
const HEADER: &str = "tree version num_class num_tree_per_iteration label_index max_feature_idx \
    objective average_output feature_names monotone_constraints feature_infos tree_sizes";
const TREE: &str = "num_leaves num_cat split_feature split_gain threshold decision_type left_child \
    right_child leaf_value leaf_weight leaf_count internal_value internal_weight internal_count \
    cat_boundaries cat_threshold is_linear shrinkage";

/// The `key=value` lines of the header, or of one tree.
#[derive(Default)]
struct Block<'a>(HashMap<&'a str, &'a str>);

fn shown(text: &str) -> String {
    text.escape_debug().take(60).collect()
}

impl<'a> Block<'a> {
    fn add(&mut self, key: &'a str, value: &'a str, known: &str) -> Result<()> {
        let linear = key == "is_linear" && value.trim() != "0";
        ensure!(!linear, "linear trees are not supported: train with linear_tree=false");
        ensure!(known.split(' ').any(|it| it == key), "the line `{}` is not supported", shown(key));
        ensure!(self.0.insert(key, value).is_none(), "the line `{key}=` comes twice");
        Ok(())
    }

    /// Only spaces part the words: a feature's name may hold any other blank.
    fn words(&self, key: &str) -> Result<impl Iterator<Item = &'a str> + use<'a>> {
        let text = *self.0.get(key).ok_or_else(|| anyhow!("the line `{key}=` is missing"))?;
        Ok(text.split(' ').filter(|word| !word.is_empty()))
    }

    fn list<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>> {
        let parse =
            |word: &str| word.parse().map_err(|_| anyhow!("`{key}` holds `{}`", shown(word)));
        let list: Vec<T> = self.words(key)?.map(parse).collect::<Result<_>>()?;
        ensure!(list.len() == count, "`{key}` has {} values and needs {count}", list.len());
        Ok(list)
    }

    /// The same for a line that may be absent.
    fn list_or<T: FromStr + Clone>(&self, key: &str, count: usize, absent: T) -> Result<Vec<T>> {
        if self.0.contains_key(key) { self.list(key, count) } else { Ok(vec![absent; count]) }
    }

    fn count(&self, key: &str) -> Result<usize> {
        Ok(self.list::<u32>(key, 1)?[0] as usize)
    }
}

/// The header and each tree. As for LightGBM, an empty line ends a tree.
fn blocks(text: &str) -> Result<(Block<'_>, Vec<Block<'_>>)> {
    ensure!(text.lines().any(|line| line == "end of trees"), "the model is cut short");
    let (mut header, mut trees, mut is_open) = (Block::default(), Vec::<Block>::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let added = match (line.split_once('='), trees.last_mut()) {
            _ if line.contains(['\r', '\0']) => Err(anyhow!("it holds a control character")),
            _ if line.is_empty() => {
                is_open = false;
                Ok(())
            }
            _ if line == "end of trees" && !is_open => break,
            (Some(("Tree", _)), _) if !is_open => {
                trees.push(Block::default());
                is_open = true;
                Ok(())
            }
            (pair, None) => {
                let (key, value) = pair.unwrap_or((line, ""));
                header.add(key, value, HEADER)
            }
            (Some((key, value)), Some(tree)) if is_open => tree.add(key, value, TREE),
            _ => Err(anyhow!("`{}` is out of place", shown(line))),
        };
        added.with_context(|| format!("line {number}"))?;
    }
    Ok((header, trees))
}

/// How sums of leaves become predictions.
pub(super) struct Objective {
    /// The value of the `objective=` line, written from the parsed values.
    pub canonical_text: String,
    /// What goes before the link.
    factor: f64,
    link: Activation,
    finish: Option<Finish>,
}

impl Objective {
    fn read(header: &Block, outputs: usize) -> Result<Self> {
        let words = header.words("objective").map_or(vec!["custom"], Vec::from_iter);
        let (&name, options) = words.split_first().context("the objective is empty")?;
        let mut options: HashMap<&str, &str> =
            options.iter().map(|&word| word.split_once(':').unwrap_or((word, ""))).collect();
        let mut canonical_text = name.to_owned();
        let lacks_option = |key| format!("`{name}` lacks its `{key}`, or the value is invalid");
        let mut class_count = if name == "custom" { outputs } else { 1 };
        if matches!(name, "multiclass" | "multiclassova") {
            let value = options.remove("num_class").and_then(|value| value.parse().ok());
            class_count = value.with_context(|| lacks_option("num_class"))?;
            canonical_text += &format!(" num_class:{class_count}");
        }
        let mut factor = 1.0;
        if matches!(name, "binary" | "multiclassova") {
            let value = options.remove("sigmoid").and_then(|value| value.parse::<f64>().ok());
            let value = value.filter(|&value| value > 0.0 && value.is_finite());
            factor = value.with_context(|| lacks_option("sigmoid"))?;
            canonical_text += &format!(" sigmoid:{factor:e}");
        }
        let (link, finish) = match name {
            "regression" | "regression_l1" | "fair" | "quantile" | "mape" => {
                (Activation::Identity, options.remove("sqrt").map(|_| Finish::SignedSquare))
            }
            "huber" | "lambdarank" | "rank_xendcg" | "custom" => (Activation::Identity, None),
            "poisson" | "gamma" | "tweedie" => (Activation::Exp, None),
            "binary" | "cross_entropy" | "multiclassova" => (Activation::Sigmoid, None),
            "multiclass" => (Activation::Identity, Some(Finish::Softmax)),
            _ => bail!("the objective `{}` is not supported", shown(name)),
        };
        if let Some(option) = options.keys().min() {
            bail!("the option `{}` of the objective `{name}` is not supported", shown(option));
        }
        ensure!(class_count == outputs, "the objective does not have {outputs} classes");
        if finish == Some(Finish::SignedSquare) {
            canonical_text += " sqrt";
        }
        Ok(Self { canonical_text, factor, link, finish })
    }
}

/// A tree's sets of categories, each for one split to take.
fn category_sets(block: &Block) -> Result<Vec<Option<Vec<u32>>>> {
    let count = block.count("num_cat")?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let bounds: Vec<usize> = block.list("cat_boundaries", count + 1)?;
    let words: Vec<u32> = block.list("cat_threshold", bounds[count])?;
    ensure!(bounds.is_sorted(), "`cat_boundaries` is not in order");
    Ok(bounds.windows(2).map(|pair| Some(words[pair[0]..pair[1]].to_vec())).collect())
}

/// Parses one tree. Its leaves are left unscaled, and must be finite when multiplied by `factor`.
fn tree(block: &Block, output: usize, inputs: usize, factor: f64) -> Result<Tree> {
    let count = block.count("num_leaves")?.checked_sub(1).context("it has no leaves")?;
    let leaves: Vec<f64> = block.list("leaf_value", count + 1)?;
    ensure!(leaves.iter().all(|leaf| ((leaf * factor) as f32).is_finite()), "a leaf is not finite");
    if count == 0 {
        return Ok(Tree { output, root: Child::Leaf(leaves[0]), splits: Vec::new() });
    }
    let features: Vec<usize> = block.list("split_feature", count)?;
    let gains: Vec<f64> = block.list("split_gain", count).unwrap_or_else(|_| vec![0.0; count]);
    let thresholds: Vec<f64> = block.list("threshold", count)?;
    let decisions: Vec<u8> = block.list_or("decision_type", count, 0)?;
    let sides: [Vec<i32>; 2] =
        [block.list("left_child", count)?, block.list("right_child", count)?];
    let mut sets = category_sets(block)?;

    let mut has_parent = vec![false; count];
    let mut splits = Vec::with_capacity(count);
    for at in 0..count {
        let (threshold, left) = (thresholds[at], decisions[at] & 2 != 0);
        ensure!(features[at] < inputs && !threshold.is_nan(), "split {at} tests nothing valid");
        let test = match decisions[at] & !2 {
            0 => Test::AtMost(threshold, Missing::Never),
            4 => Test::AtMost(threshold, Missing::Zero(left)),
            8 => Test::AtMost(threshold, Missing::Nan(left)),
            1 | 5 | 9 => {
                let set = sets.get_mut(threshold as usize).filter(|_| threshold >= 0.0);
                Test::Among(set.and_then(Option::take).context("a category set is missing")?)
            }
            _ => bail!("the decision type {} is not supported", decisions[at]),
        };
        let mut child = |number: i32| match usize::try_from(number) {
            Ok(index) => {
                let adopted = std::mem::replace(has_parent.get_mut(index)?, true);
                (index > at && !adopted).then_some(Child::Split(index))
            }
            Err(_) => Some(Child::Leaf(*leaves.get(!number as usize)?)),
        };
        let children = child(sides[0][at]).zip(child(sides[1][at]));
        let children =
            children.with_context(|| format!("split {at}'s children do not form a tree"))?;
        splits.push(Split {
            input: features[at],
            test,
            children: children.into(),
            gain: gains[at],
        });
    }
    ensure!(!has_parent[1..].contains(&false), "a split has no parent");
    Ok(Tree { output, root: Child::Split(0), splits })
}

/// A text model whose counts, indices and tree structure have been checked. Only
/// [`TextModel::parse`] constructs one, and it cannot be modified.
pub struct TextModel {
    pub(super) input_names: Vec<String>,
    pub(super) output_count: usize,
    pub(super) objective: Objective,
    pub(super) average_output: bool,
    /// With the leaf values of the file.
    pub(super) trees: Vec<Tree>,
    /// The objective's factor, divided by the round count if the output is an average.
    leaf_factor: f64,
}

impl TextModel {
    /// Parses and checks `text`.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.lines().next() == Some("tree"),
            "not a LightGBM text model: write one with `save_model`"
        );
        let (header, blocks) = blocks(text)?;
        let version = header.list_or("version", 1, String::from("v4"))?.remove(0);
        let known = ["v2", "v3", "v4"].contains(&&*version);
        ensure!(known, "the version `{}` is not supported, only v2 to v4", shown(&version));
        let input_names = header.list("feature_names", header.count("max_feature_idx")? + 1)?;
        let outputs = header.count("num_class")?;
        let each_round = header.list_or("num_tree_per_iteration", 1, outputs)?[0];
        ensure!(each_round == outputs, "`num_tree_per_iteration` is not `num_class`");
        let listed = header.words("tree_sizes").map_or(blocks.len(), Iterator::count);
        ensure!(
            !blocks.is_empty() && blocks.len().is_multiple_of(outputs) && listed == blocks.len(),
            "trees are missing"
        );
        let objective = Objective::read(&header, outputs)?;
        let average_output = header.0.contains_key("average_output");
        let round_count = if average_output { blocks.len() / outputs } else { 1 };
        let leaf_factor = objective.factor / round_count as f64;
        let trees = blocks.iter().enumerate().map(|(index, block)| {
            tree(block, index % outputs, input_names.len(), leaf_factor)
                .with_context(|| format!("in tree {index}"))
        });
        let trees = trees.collect::<Result<_>>()?;
        Ok(Self {
            input_names,
            output_count: outputs,
            objective,
            average_output,
            trees,
            leaf_factor,
        })
    }
}

impl TryFrom<String> for Ensemble {
    type Error = anyhow::Error;

    fn try_from(mut text: String) -> Result<Self> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let TextModel { input_names, output_count, objective, mut trees, leaf_factor, .. } =
            TextModel::parse(&text)?;
        for tree in &mut trees {
            let children = tree.splits.iter_mut().flat_map(|split| &mut split.children);
            for child in children.chain([&mut tree.root]) {
                if let Child::Leaf(value) = child {
                    *value *= leaf_factor;
                }
            }
        }
        let Objective { link, finish, .. } = objective;
        Ok(Self { text, input_names, outputs: output_count, link, finish, trees })
    }
}
