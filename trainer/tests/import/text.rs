//! The reader of LightGBM's text, on a model that is small enough to work out by hand.

use crate::{assert_close, assert_refused, imported, table};

const MODEL: &str = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0
max_feature_idx=1\nobjective=regression\nfeature_names=wind\u{a0}kt a=b\nfeature_infos=none none
tree_sizes=1\n\nTree=0\nnum_leaves=3\nnum_cat=1\nsplit_feature=0 1\nthreshold=0.5 0
decision_type=10 1\nleft_child=1 -1\nright_child=-2 -3\nleaf_value=-2 3 1\ncat_boundaries=0 1
cat_threshold=4\nis_linear=0\n\nend of trees\n";

#[test]
fn line_endings_and_odd_names_change_nothing() {
    let crlf = MODEL.replace('\n', "\r\n");
    for text in [MODEL, &crlf, &format!("\u{feff}{crlf}"), MODEL.trim_end()] {
        let file = imported(text, None).unwrap().trained.file;
        assert_eq!(file.model().structure().input_names, "wind\u{a0}kt\na=b");
        let outputs = file.evaluate(&[0.5, 2.9, f32::NAN, 3.0, 0.6, 2.0]).unwrap();
        assert_close(&outputs, &[-2.0, 1.0, 3.0], 1e-4, text);
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (old, new, cause) in [
        ("is_linear=0", "is_linear=1", "linear trees"),
        ("is_linear=0", "leaf_tilt=1", "line 23: the line `leaf_tilt` is not supported"),
        ("is_linear=0", "num_cat=1", "`num_cat=` comes twice"),
        ("=regression", "=cross_entropy_lambda", "the objective `cross_entropy_lambda`"),
        ("=regression", "=cross_entropy sigmoid:2", "the option `sigmoid`"),
        ("=regression", "=binary", "`binary` lacks its `sigmoid`"),
        ("=regression", "=multiclass num_class:9", "does not have 1 classes"),
        ("=regression", "=multiclass num_class:100000000e-8", "lacks its `num_class`"),
        ("num_class=1", "num_class=2", "`num_class`"),
        ("version=v4", "version=v5", "the version `v5`"),
        ("tree_sizes=1", "tree_sizes=1 1", "trees are missing"),
        ("=10 1", "=14 1", "the decision type 14"),
        ("=0.5 0", "=0.5 -1", "a category set is missing"),
        ("left_child=1", "left_child=-1", "a split has no parent"),
        ("left_child=1", "left_child=0", "do not form a tree"),
        ("\n\nend", "\nend", "out of place"),
        ("end of trees", "", "cut short"),
        ("tree\n", "{\"name\": \"tree\"", "neither a LightGBM text model nor ONNX"),
    ] {
        assert_refused(imported(MODEL.replacen(old, new, 1), None), cause);
    }
    assert_refused(imported(MODEL, table(&[0.0; 3], 3)), "3 columns, and the model needs 2");
}
