//! What paths imply, in a directory and in an archive alike: ignored files, Hive partitions and
//! Delta tables.

use super::{create_tar, gzip, zip};
use crate::{BTS, CLEAN, Desk, Run};
use serde_json::{Value, json};

/// Ingests `files` as a directory, a zip archive and a compressed tar archive.
fn ingest_containers(files: &[(&str, &str)]) -> [Run; 3] {
    let entries = Vec::from_iter(files.iter().map(|(path, text)| (*path, text.as_bytes())));
    let desk = Desk::new();
    desk.put("zip", zip(&entries));
    desk.put("tar", gzip(create_tar(&entries)));
    for (path, bytes) in entries {
        desk.put(&format!("directory/{path}"), bytes);
    }
    ["directory", "zip", "tar"].map(|path| desk.ingest(&format!("--flights {path}")))
}

/// The flight with index `row` of `BTS`, under its header, without the columns `removed`.
fn create_part(row: usize, removed: &[&str]) -> String {
    let lines = Vec::from_iter(BTS.lines());
    let remove_cells = |line: &str| {
        let cells = lines[0].split(',').zip(line.split(','));
        Vec::from_iter(cells.filter(|it| !removed.contains(&it.0)).map(|it| it.1)).join(",")
    };
    format!("{}\n\n{}\n", remove_cells(lines[0]), remove_cells(lines[row + 1]))
}

#[test]
fn hidden_and_temporary_directories_are_ignored() {
    let stale = BTS.replace("1206", "9999");
    for run in ingest_containers(&[
        (".ipynb_checkpoints/a.csv", &stale),
        ("export/.trash/old/a.csv", &stale),
        ("export/_temporary/0/a.csv", &stale),
        ("__MACOSX/export/a.csv", &stale),
        ("LICENSE.txt", &stale),
        ("warehouse.db/licensed_flights.csv", BTS),
    ]) {
        assert_eq!(run.rows(), CLEAN);
    }
}

#[test]
fn hive_partitions_supply_missing_columns() {
    let parts =
        [0, 1, 2].map(|row| create_part(row, &["FL_DATE", "OP_UNIQUE_CARRIER", "TAIL_NUM"]));
    for run in ingest_containers(&[
        ("run=7/year=2019/month=7/day=2/carrier=DL/TAIL_NUM=N1ZZ/0.csv", &parts[0]),
        ("carrier=XX/FL_DATE=2019-07-21 00%3A00%3A00/carrier=9E/tail=N2ZZ/0.csv", &parts[1]),
        ("FL_DATE=2019-07-21/OP_CARRIER=UA/tail=__HIVE_DEFAULT_PARTITION__/0.csv", &parts[2]),
    ]) {
        assert_eq!(run.says(&["from 3 rows"]).rows(), CLEAN);
    }
    let desk = Desk::new();
    desk.put("all/ORIGIN=ATL/0.csv", create_part(0, &["ORIGIN"]));
    for path in ["all/ORIGIN=ATL", "all/ORIGIN=ATL/0.csv"] {
        assert_eq!(desk.ingest(&format!("--flights {path}")).rows(), CLEAN[..1]);
    }
}

#[test]
fn a_partition_does_not_override_the_columns_of_a_file() {
    for run in ingest_containers(&[("origin=SEA/year=2024/month=1/day=5/0.csv", BTS)]) {
        assert_eq!(run.rows(), CLEAN);
    }
    let desk = Desk::new();
    let path = desk.put("run=7/a.csv", "date,airport,n\n2020-01-13,SEA,1\n2020-01-14,SEA,2\n");
    assert_eq!(offblock::read::series(&path, &Default::default()).unwrap().values, [1.0, 2.0]);
}

fn format_commit(actions: &[Value]) -> String {
    actions.iter().map(|action| format!("{action}\n")).collect()
}

const COMMITS: [&str; 2] =
    ["t/_delta_log/00000000000000000000.json", "t/_delta_log/00000000000000000001.json"];

#[test]
fn a_delta_table_gives_only_its_current_files() {
    let first_commit = format_commit(&[
        json!({"metaData": {"configuration": {}}}),
        json!({"add": {"path": "old", "partitionValues": {}}}),
        json!({"add": {"path": "x/kept%20file", "partitionValues": {"ORIGIN": "ATL"}}}),
    ]);
    let second_commit = format_commit(&[
        json!({"commitInfo": {"operation": "DELETE"}}),
        json!({"add": {"path": "new", "deletionVector": null}}),
        json!({"remove": {"path": "old"}}),
    ]);
    let deleted = BTS.replace("1206", "9999");
    for run in ingest_containers(&[
        (COMMITS[0], &first_commit),
        (COMMITS[1], &second_commit),
        ("t/old", &deleted),
        ("t/uncommitted", &deleted),
        ("t/x/kept file", &create_part(0, &["ORIGIN"])),
        ("t/new", &create_part(1, &[])),
        ("t2/outside.csv", &create_part(2, &[])),
    ]) {
        assert_eq!(run.rows(), CLEAN);
    }
}

#[test]
fn table_formats_that_could_give_deleted_rows_are_refused() {
    let with_vector = json!({"add": {"path": "a", "deletionVector": {"cardinality": 1}}});
    let with_mapping = json!({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}});
    for (path, action, expected) in [
        (COMMITS[0], with_vector, "deletion vectors"),
        (COMMITS[0], with_mapping, "column mapping"),
        (COMMITS[0], json!({"add": {"path": "b"}}), "`b` is missing"),
        (COMMITS[1], json!({"add": {"path": "a"}}), "commit 0 is missing"),
        ("t/.hoodie/hoodie.properties", Value::Null, "Hudi"),
        ("t/metadata/v1.metadata.json", Value::Null, "Iceberg"),
    ] {
        for run in ingest_containers(&[(path, &action.to_string()), ("t/a", BTS)]) {
            run.is_refused(&[expected]);
        }
    }
    let desk = Desk::new();
    desk.put(COMMITS[0], "");
    desk.put("t/year=2019/month=7/a", super::BINARY[0]);
    for path in ["t/year=2019/month=7", "t/year=2019/month=7/a"] {
        desk.ingest(&format!("--flights {path}")).is_refused(&["part of a Delta table"]);
    }
}
