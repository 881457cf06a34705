//! LightGBM inputs that are not plain `f32` values: pandas' categories, and very fine thresholds.

use crate::{assert_close, assert_refused, imported, read_rows};
use offblock::input_schema::InputSchema;
use std::fmt::Write;
use std::process::Command;

/// A model of the features `a`, `b` and `c` with a stump for each of `splits`: a feature's index,
/// and a threshold or `{bitset}`. Stump `i` gives 2^i on the left and 0 on the right.
fn make_model(infos: &str, splits: &[(usize, &str)], trailer: &str) -> String {
    let mut text = format!(
        "tree\nversion=v4\nnum_class=1\nlabel_index=0\nmax_feature_idx=2\nobjective=regression\n\
         feature_names=a b c\nfeature_infos={infos}\n"
    );
    for (index, (feature, test)) in splits.iter().enumerate() {
        let test = match test.strip_circumfix('{', '}') {
            Some(bits) => format!(
                "num_cat=1\nthreshold=0\ndecision_type=1\ncat_boundaries=0 1\ncat_threshold={bits}"
            ),
            None => format!("num_cat=0\nthreshold={test}\ndecision_type=8"),
        };
        let leaf = 1 << index;
        write!(
            text,
            "\nTree={index}\nnum_leaves=2\nsplit_feature={feature}\n{test}\nleft_child=-1\n\
             right_child=-2\nleaf_value={leaf} 0\n"
        )
        .unwrap();
    }
    format!("{text}\nend of trees\n\n{trailer}\n")
}

#[track_caller]
fn assert_predicts(model: &str, rows: &str, expected: &[f32]) {
    let file = imported(model, None).unwrap().trained.file;
    let values = read_rows(&InputSchema::from_model(&file.model()).unwrap(), rows).unwrap();
    assert_close(&file.evaluate(&values).unwrap(), expected, 0.01, rows);
}

/// `b` is categorical, and its three categories give 1, 2 and 4.
fn make_categorical_model(list: &str) -> String {
    let splits = [(1, "{1}"), (1, "{2}"), (1, "{4}")];
    make_model("[0:1] -1:2:0:1 [0:2]", &splits, &format!("pandas_categorical:[{list}]"))
}

#[test]
fn categories_are_given_as_they_are() {
    for (list, cells, expected) in [
        ("[10, 20, 30]", "30|10.0|20|1|", &[4.0, 1.0, 2.0, 0.0, 0.0][..]),
        ("[2, 1, 0]", "0|2", &[4.0, 1.0]),
        ("[-5, 20231223, 20231224]", "20231223|20231224|-5", &[2.0, 4.0, 1.0]),
        ("[0.10000000149011612, 0.25, 3.0]", "0.1|3|0.250", &[1.0, 4.0, 2.0]),
        ("[false, true, 7]", "True|FALSE|1", &[2.0, 1.0, 2.0]),
        (r#"["M", "NA", "a, b"]"#, "NA| M |\"a, b\"|ZZ|1|", &[2.0, 1.0, 4.0, 0.0, 0.0, 0.0]),
        (r#"["A", "a", "Ｂ"]"#, "a|A|Ｂ", &[2.0, 1.0, 4.0]),
        (r#"["007", "1", "x"]"#, "0|2", &[0.0, 0.0]),
        // No cell is a category, and each is an index.
        (r#"["AA", "DL", "UA"]"#, "2|0|-1|", &[4.0, 1.0, 0.0, 0.0]),
    ] {
        let rows = String::from_iter(cells.split('|').map(|cell| format!("0,{cell},0\n")));
        assert_predicts(&make_categorical_model(list), &format!("a,b,c\n{rows}"), expected);
    }
}

#[test]
fn the_runtime_takes_category_indices() {
    let model = imported(make_categorical_model("[10, 20, 30]"), None).unwrap();
    assert_close(&model.trained.file.evaluate(&[0.0, 1.0, 0.0]).unwrap(), &[2.0], 0.01, "");
    let description = offblock::inspect::describe(&model.trained.file).unwrap();
    let expected = serde_json::json!([{ "index": 1, "name": "b", "values": [10, 20, 30] }]);
    assert_eq!(description["categorical_inputs"], expected);
    assert!(model.warnings[0].contains("index"));
    let schema = InputSchema::from_model(&model.trained.file.model()).unwrap();
    assert_refused(read_rows(&schema, "a,b,c\n0,ten,0\n"), "`ten` in the column b");
    for lists in ["[]", "null"] {
        let text =
            make_model("none none none", &[(0, "1")], &format!("pandas_categorical:{lists}"));
        assert!(imported(text, None).unwrap().warnings.is_empty());
    }
}

#[test]
fn lists_are_assigned_to_ordered_and_constant_columns() {
    let splits = [(0, "0.5"), (1, "1.5"), (2, "{1}")];
    let trailer = r#"pandas_categorical:[["low", "mid", "high"], [7, 8]]"#;
    let model = make_model("[0:1] [0:2] -1:0:1", &splits, trailer);
    assert_predicts(&model, "a,b,c\n1,mid,8\n0,high,7\n", &[2.0, 5.0]);

    // `a` is a categorical feature of plain integers, and `b` an ordered category.
    let trailer = r#"pandas_categorical:[["p", "q", "r", "s"]]"#;
    let model = make_model("-1:0:1 [0:3] -1:0:9", &[(0, "{1}"), (1, "1.5")], trailer);
    assert_predicts(&model, "a,b,c\n0,s,9\n1,p,0\n", &[1.0, 2.0]);

    let trailer = "[categorical_feature: 1,2]\npandas_categorical:[[\"only\"], [7, 8]]";
    let model = make_model("none none -1:0:1", &[(2, "{1}")], trailer);
    assert_predicts(&model, "a,b,c\n1,only,8\n0,only,7\n", &[0.0, 1.0]);
}

/// Runs the command in `directory`, and returns whether it succeeded and all that it printed.
fn run_command(directory: &tempfile::TempDir, arguments: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offblock"));
    let output = command.current_dir(directory).args(arguments.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn an_ambiguous_list_needs_its_column_named() {
    let directory = tempfile::tempdir().unwrap();
    let splits = [(0, "0.5"), (1, "0.5")];
    let model = make_model("[0:2] [0:2] [0.5:9]", &splits, "pandas_categorical:[[10, 20, 30]]");
    assert_refused(imported(&model, None), "any of the features `a`, `b`: name the");
    std::fs::write(directory.path().join("m.txt"), model).unwrap();
    std::fs::write(directory.path().join("rows.csv"), "a,b,c\n2,10,0\n").unwrap();
    for names in ["a,b", "d"] {
        assert!(
            !run_command(&directory, &format!("import m.txt --out m.obm --categorical {names}")).0
        );
    }
    assert!(run_command(&directory, "import m.txt --out m.obm --categorical b").0);
    let (_, output) = run_command(&directory, "predict m.obm --rows rows.csv");
    assert_close(&[output.lines().nth(1).unwrap().parse().unwrap()], &[2.0], 0.01, &output);
}

#[test]
fn thresholds_finer_than_f32_keep_their_branches() {
    for (info, thresholds, values) in [
        ("[20231218:20231231]", &[20231222.5, 20231223.5, 20231224.5][..], [20231221.0, 1.0]),
        ("[0:1700000100]", &[1700000001.5], [1699999999.0, 1.0]),
        ("[-16777300:0]", &[-16777218.5, -16777217.5], [-16777220.0, 1.0]),
        ("[1:1.000000001]", &[1.0000000005], [1.0, 2e-10]),
        ("[-9:9]", &[0.3000000000000007], [0.3, 3e-16]),
        ("[0:9]", &[0.29999999999999993, 0.3000000000000001], [0.2999999999999998, 1e-16]),
    ] {
        let texts = Vec::from_iter(thresholds.iter().map(f64::to_string));
        let splits = Vec::from_iter(texts.iter().map(|text| (0, text.as_str())));
        let model = make_model(&format!("{info} none none"), &splits, "");
        let [first, step] = values;
        let values = Vec::from_iter((0..6).map(|index| first + step * f64::from(index)));
        let rows = String::from_iter(values.iter().map(|value| format!("{value:e},0,0\n")));
        let mut expected = Vec::from_iter(values.iter().map(|value| {
            let left = thresholds.iter().zip(0..).filter(|(threshold, _)| value <= threshold);
            left.map(|(_, index)| 2f32.powi(index)).sum::<f32>()
        }));
        expected.push(0.0);
        assert_predicts(&model, &format!("a,b,c\n{rows}NA,0,0\n"), &expected);
        assert!(imported(model, None).unwrap().warnings[0].contains("`a` are finer"));
    }
    let model = make_model("none none none", &[(2, "1e39")], "");
    assert_refused(imported(model, None), "`c` has the threshold 1e39");
}

#[test]
fn names_and_categories_reach_neither_stream_with_control_characters() {
    let directory = tempfile::tempdir().unwrap();
    let model = make_categorical_model(r#"["\u001b[2J", "\u009b2J", "\u007f"]"#);
    let model = model.replace("=a b c", "=a\u{1b}[2J b\u{9b}2J c\u{7}");
    std::fs::write(directory.path().join("m.txt"), model).unwrap();
    std::fs::write(directory.path().join("rows.csv"), "p\u{1b}[2J,q,r\n1,2,3\n").unwrap();
    for arguments in [
        "import m.txt --out m.obm",
        "import m.txt --out m.obm --json",
        "import m.txt --out other.obm --calibrate rows.csv",
        "inspect m.obm",
        "inspect m.obm --json",
        "predict m.obm --rows rows.csv",
    ] {
        let (_, output) = run_command(&directory, arguments);
        assert!(output.contains("2J"), "{arguments}: {output}");
        assert!(!output.contains(|it: char| it.is_control() && it != '\n'), "{output:?}");
    }
}
