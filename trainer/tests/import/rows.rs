//! The reader of `--rows` and `--calibrate`.

use crate::{assert_refused, read_rows};
use offblock::input_schema::InputSchema;

fn make_schema(names: &[&str]) -> InputSchema {
    let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    InputSchema { count: names.len(), names, ..InputSchema::default() }
}

/// The values that a model with the input `names` reads from `text`, formatted so that NaN compares.
#[track_caller]
fn read_values(names: &[&str], text: &str) -> String {
    let values = read_rows(&make_schema(names), text);
    format!("{:?}", values.unwrap_or_else(|error| panic!("{text}: {error:#}")))
}

#[test]
fn saved_forms_of_a_table_give_the_same_rows() {
    for text in [
        "slack,wind\n1.5,\n-2.125,1200\n",
        "\u{feff}Export, January\r\n\r\nslack;wind\r\n1,5;\r\n\r\n-2,125;1.200\r\n \r\n",
        "Slack \t WIND\n1.5 \t \n-2.125 \t 1200",
        ",slack,wind\n0,1.5,\n1,-2.125,1200\n",
        "wind,slack,,\nNA,1.5,,\n1200,-2.125,,\n",
    ] {
        assert_eq!(read_values(&["slack", "wind"], text), "[1.5, NaN, -2.125, 1200.0]");
    }
    assert_eq!(read_values(&["x"], "x\n1,5\n2,5\n"), "[1.5, 2.5]");
}

#[test]
fn a_row_of_empty_cells_keeps_its_position() {
    let expected = "[NaN, NaN, 1.0, 2.0, NaN, NaN, 3.0, 4.0, NaN, NaN]";
    assert_eq!(read_values(&["a", "b"], "a,b\n,\n1,2\n , \n3,4\n,\n"), expected);
    assert_eq!(read_values(&["a"], "a\n1\n\"\"\n2\n\n"), "[1.0, NaN, 2.0]");
}

#[test]
fn an_empty_line_in_a_single_column_is_not_skipped() {
    for line_end in ["\n", "\r\n"] {
        for text in ["a\n1\n\n2\n", "a\n1\n\n2", "a\n\n1\n"] {
            let text = text.replace('\n', line_end);
            assert_refused(read_rows(&make_schema(&["a"]), &text), "an empty line");
            assert!(
                read_values(&["a"], &text.replacen(&line_end.repeat(2), line_end, 1))
                    .starts_with("[1.0")
            );
        }
    }
}

/// The fixture's rows are `a, b`, then `1, 2`, an empty one, and `3, 4`.
#[cfg(feature = "formats")]
#[test]
fn an_empty_row_in_a_worksheet_is_not_skipped() {
    let file = crate::write_temporary_file(include_bytes!("fixtures/empty-row.xlsx"));
    let rows = offblock::read::rows(file.path(), &Default::default(), &make_schema(&["a", "b"]));
    assert_refused(rows, "an empty line near line 4");
}

#[test]
fn unused_columns_may_hold_anything() {
    let text = "id,origin,b,note,a,note\nAA1,SEA,2,\"late, again\",1,a\nAA2,b,4,,3,1.234\n";
    assert_eq!(read_values(&["a", "b"], text), "[1.0, 2.0, 3.0, 4.0]");
}

#[test]
fn a_numbered_header_is_matched_by_name_or_taken_in_order() {
    for names in [["a", "b"], ["0", "1"], ["Column_0", "Column_1"]] {
        for text in ["0,1\n2,0.5\n0,1\n", ",0,1\n0,2,0.5\n1,0,1\n", "V1;V2\n2;0,5\n0;1\n"] {
            assert_eq!(read_values(&names, text), "[2.0, 0.5, 0.0, 1.0]");
        }
    }
    assert_eq!(read_values(&["0", "1"], "1,0\n5,6\n"), "[6.0, 5.0]");
    assert_eq!(read_values(&["0", "1"], "p,q\n1,0\n5,6\n"), "[1.0, 0.0, 5.0, 6.0]");
    assert_eq!(read_values(&["Column_0", "Column_1"], "Unnamed: 0,p,q\n0,5,6\n"), "[5.0, 6.0]");
}

#[test]
fn names_are_matched_exactly_before_loosely() {
    for (names, text) in [
        (["T", "t"], "t,T\n2,1\n"),
        (["a_B", "a_b"], "a b,a B\n2,1\n"),
        (["t", "x"], "T,X,t\n9,2,1\n"),
        (["wind_speed__kt_", "_2m_temp"], "2m temp,Wind speed (kt)\n2,1\n"),
        (["a<5", "a>5"], "A>5,A<5\n2,1\n"),
        (["风速（米）", "温度"], "温度,风速（米）\n2,1\n"),
        (["M", "None"], "None,M\n2,1\n"),
    ] {
        assert_eq!(read_values(&names, text), "[1.0, 2.0]", "{text}");
    }
}

#[test]
fn a_wide_table_is_matched_by_name() {
    let names = Vec::from_iter((0..20_000).map(|index| format!("n{index}")));
    let header = Vec::from_iter(names.iter().rev().cloned()).join(",");
    let row = Vec::from_iter((0..names.len()).rev().map(|index| index.to_string())).join(",");
    let schema = InputSchema { count: names.len(), names, ..InputSchema::default() };
    let values = read_rows(&schema, &format!("{header}\n{row}\n")).unwrap();
    assert!(values.into_iter().eq((0..20_000).map(|index| index as f32)));
}

#[test]
fn ambiguous_or_invalid_tables_are_refused() {
    for (names, text, cause) in [
        (["a", "b"], "a,b\n1,calm\n2,3\n", "line 2: `calm` in the column b"),
        (["a", "b"], "a,b\nx,y\n2,3\n", "line 2: `x` in the column a"),
        (["a", "b"], "a,b\n1,2\n3\n", "line 3 has 1 cells"),
        (["a", "b"], "a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        (["a", "b"], "1,2\na,b\n2,3\n", "no header"),
        (["a", "b"], "1,2\n3,4\n", "no header"),
        (["a", "b"], "p,q\n1,2\n", "lack the column `a`, `b`; the header has `p`, `q`"),
        (["a", "b"], "a,b,a\n1,2,3\n", "the input `a` matches the columns `a`, `a`"),
        (["T", "t"], "T,x\n1,2\n", "lack the column `t`"),
        (["Ab", "aB"], "ab,x\n1,2\n", "the column `ab` matches several inputs"),
        (["ab", "x"], "Ab,aB,x\n1,2,3\n", "matches the columns `Ab`, `aB`"),
        (["a<5", "x"], "a>5,x\n1,2\n", "lack the column `a<5`"),
        (["x1", "x2"], "x0,x1\n1,2\n", "lack the column `x2`"),
        (["x1", "x2"], "p,q,r\n1,2,3\n", "3 columns, and the model needs 2"),
    ] {
        assert_refused(read_rows(&make_schema(&names), text), cause);
    }
}
