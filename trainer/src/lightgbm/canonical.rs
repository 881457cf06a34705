//! Writes the only text that LightGBM's C parser receives. That parser trusts every count and
//! index, so the text is generated from checked values and copies no byte of the source file.

use super::text::TextModel;
use crate::graph::trees::{Child, Missing, Test, Tree};
use std::fmt::{Display, Write};

fn write_line<T: Display>(text: &mut String, key: &str, values: impl IntoIterator<Item = T>) {
    let mut separator = "";
    *text += key;
    text.push('=');
    for value in values {
        write!(text, "{separator}{value}").expect("writing to a String cannot fail");
        separator = " ";
    }
    text.push('\n');
}

fn get_decision_type(test: &Test) -> u8 {
    match *test {
        Test::Among(_) => 1,
        Test::AtMost(_, Missing::Never) => 0,
        Test::AtMost(_, Missing::Zero(default_left)) => 4 + 2 * u8::from(default_left),
        Test::AtMost(_, Missing::Nan(default_left)) => 8 + 2 * u8::from(default_left),
    }
}

fn write_tree(text: &mut String, tree: &Tree) {
    let mut leaves = Vec::new();
    let mut encode_child = |child| match child {
        Child::Split(index) => index as i64,
        Child::Leaf(value) => {
            leaves.push(format!("{value:e}"));
            -(leaves.len() as i64)
        }
    };
    encode_child(tree.root);
    let children = Vec::from_iter(tree.splits.iter().map(|it| it.children.map(&mut encode_child)));

    let mut thresholds = Vec::new();
    let mut boundaries = vec![0];
    let mut words = Vec::<u32>::new();
    for split in &tree.splits {
        match &split.test {
            Test::AtMost(threshold, _) => thresholds.push(format!("{threshold:e}")),
            Test::Among(bits) => {
                thresholds.push((boundaries.len() - 1).to_string());
                words.extend(bits);
                boundaries.push(words.len());
            }
        }
    }
    write_line(text, "num_leaves", [leaves.len()]);
    write_line(text, "num_cat", [boundaries.len() - 1]);
    write_line(text, "split_feature", tree.splits.iter().map(|split| split.input));
    write_line(text, "threshold", thresholds);
    write_line(text, "decision_type", tree.splits.iter().map(|it| get_decision_type(&it.test)));
    write_line(text, "left_child", children.iter().map(|[left, _]| left));
    write_line(text, "right_child", children.iter().map(|[_, right]| right));
    write_line(text, "leaf_value", leaves);
    write_line(text, "cat_boundaries", boundaries);
    write_line(text, "cat_threshold", words);
}

impl TextModel {
    /// A text model with the same predictions, generated feature names and no training statistics.
    pub fn to_canonical_text(&self) -> String {
        let features = 0..self.input_names.len();
        let mut text = String::from("tree\nversion=v4\nlabel_index=0\n");
        write_line(&mut text, "num_class", [self.output_count]);
        write_line(&mut text, "num_tree_per_iteration", [self.output_count]);
        write_line(&mut text, "max_feature_idx", [features.len() - 1]);
        write_line(&mut text, "feature_names", features.clone().map(|index| format!("f{index}")));
        write_line(&mut text, "feature_infos", features.map(|_| "none"));
        write_line(&mut text, "objective", [&self.objective.canonical_text]);
        if self.average_output {
            text += "average_output\n";
        }
        for (index, tree) in self.trees.iter().enumerate() {
            write_line(&mut text, "\nTree", [index]);
            write_tree(&mut text, tree);
        }
        text + "\nend of trees\n"
    }
}
