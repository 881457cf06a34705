//! The models of single flights, on a fortnight of the sample.

use crate::{Office, mae, number, table};
use offblock_runtime::format::{self, WEIGHTS_AT};

const DATA: &str = "--flights flights.csv --weather weather.csv";
const QUICK: &str =
    "[gate]\ntrees = [25, 25, 25, 25, 25]\n[ga-bp]\ngenerations = 10\niterations = 20\n";

fn trained(kind: &str) -> (Office, serde_json::Value) {
    let office = Office::with_fortnight();
    office.write("quick.toml", QUICK);
    let result = office.json(&format!("train {kind} {DATA} --recipe quick.toml --out m.obm"));
    (office, result)
}

#[test]
fn the_same_seed_and_data_give_the_same_file_on_any_number_of_cores() {
    for kind in ["gate", "ga-bp"] {
        let (office, _) = trained(kind);
        let line = format!("train {kind} {DATA} --recipe quick.toml");
        offblock_tests::succeeds(
            office.command(&format!("{line} --out same.obm")).env("RAYON_NUM_THREADS", "1"),
        );
        office.run(&format!("{line} --out other.obm --seed 1"));
        assert!(office.read("m.obm") == office.read("same.obm"), "{kind}");
        assert!(
            office.read("m.obm")[WEIGHTS_AT..][..2000]
                != office.read("other.obm")[WEIGHTS_AT..][..2000],
            "{kind}"
        );
    }
}

#[test]
fn training_reports_the_scores_that_predict_leads_to() {
    let cases = [
        ("gate", "departure_mae", "departure_p50", "actual_departure_delay"),
        ("ga-bp", "arrival_mae", "arrival_delay", "actual_arrival_delay"),
    ];
    for (kind, score, forecast, outcome) in cases {
        let (office, result) = trained(kind);
        assert_eq!(result["test_from"], "2013-01-12");
        let rows =
            table(&office.run(&format!("predict m.obm {DATA} --from 2013-01-12 --outcomes")));
        let (found, scores) = (mae(&rows, forecast, outcome), &result["scores"]);
        assert!((found - scores[score].as_f64().unwrap()).abs() < 1e-3, "{kind}: {found} {scores}");

        assert_eq!(office.json("inspect m.obm"), result);

        let verdict = office.json(&format!("validate m.obm {DATA}"));
        assert_eq!(verdict["reference"], if kind == "gate" { "LightGBM" } else { "tract" });
        office.run("export m.obm --out m.onnx");
        let operator: &[u8] = if kind == "gate" { b"TreeEnsembleRegressor" } else { b"Sigmoid" };
        assert!(office.read("m.onnx").windows(operator.len()).any(|window| window == operator));
        assert!(office.json("bench m.obm")["single_ns"].is_number());
    }
}

#[test]
fn changing_the_data_after_a_forecasts_issue_time_leaves_it_unchanged() {
    let (office, now) = (Office::with_fortnight(), "2013-01-13T20:00Z");
    let changed =
        office.text("flights.csv").lines().enumerate().fold(String::new(), |text, (at, line)| {
            let mut cells: Vec<&str> = line.split(',').collect();
            for (column, later) in [(6, "2013-01-15T09:00Z"), (8, "2013-01-15T12:00Z")] {
                if at > 0 && cells[column] > now {
                    cells[column] = later;
                }
            }
            text + &cells.join(",") + "\n"
        });
    office.write("changed.csv", changed);
    let [before, after] = ["flights.csv", "changed.csv"].map(|flights| {
        let rows = table(
            &office
                .run(&format!("predict models/gate.obm --flights {flights} --weather weather.csv")),
        );
        rows.into_iter().partition::<Vec<_>, _>(|row| row["issued_at"].as_str() <= now)
    });
    assert!(before.0.len() > 10_000 && before.0 == after.0);
    assert!(before.1 != after.1);
}

const HEADER: &str = "carrier,flight,tail,origin,dest,scheduled_departure,actual_departure,scheduled_arrival,actual_arrival,status";

#[test]
fn strangers_without_a_tail_or_weather_get_a_sensible_forecast() {
    let office = Office::new();
    let flights = "ZZ,1,,JFK,LHR,2030-05-01T12:00Z,,,,scheduled\nLH,2,DAIMA,EWR,MUC,2030-05-01T12:00Z,,2030-05-01T13:00Z,,scheduled";
    office.write("new.csv", format!("{HEADER}\n{flights}\n"));
    let rows = table(&office.run("predict models/gate.obm --flights new.csv"));
    assert_eq!(rows.len(), 2);
    for row in rows {
        let [low, median, high, late] =
            ["departure_p10", "departure_p50", "departure_p90", "late_probability"]
                .map(|name| number(&row, name));
        assert!(
            -20.0 < low && low <= median && median < 15.0 && median <= high && high < 90.0,
            "{row:?}"
        );
        assert!((0.01..0.5).contains(&late) && row["issued_at"] == "2030-05-01T11:00Z", "{row:?}");
    }
}

#[test]
fn a_punctuated_word_for_no_tail_is_no_aircraft() {
    let office = Office::new();
    let file = |tail| {
        format!("{HEADER}\nAA,1,{tail},JFK,LAX,2014-05-01T12:00Z,,2014-05-01T18:00Z,,scheduled\n")
    };
    for tail in ["N.A.", "n-a", "(none)"] {
        office.write("tails.csv", file(tail));
        assert_eq!(office.run("ingest --flights tails.csv"), file(""), "{tail}");
    }
}

#[test]
fn an_airlines_estimate_counts_from_when_it_was_given() {
    let office = Office::new();
    let flight = "AA,1,N1,JFK,LAX,2014-05-01T12:00Z,,2014-05-01T18:00Z,,scheduled,2014-05-01T13:30Z,2014-05-01T10:30Z";
    office.write("told.csv", format!("{HEADER},estimated_departure,estimated_at\n{flight}\n"));
    assert_eq!(office.run("ingest --flights told.csv"), office.text("told.csv"));
    let at = |lead| {
        table(&office.run(&format!("predict models/gate.obm --flights told.csv --lead {lead}")))
            .remove(0)
    };
    assert!(number(&at(91), "departure_p50") < 15.0);
    assert!(
        (number(&at(90), "departure_p50") - 90.0).abs() < 0.01
            && number(&at(90), "late_probability") > 0.9
    );
}

#[test]
fn estimates_in_the_history_are_learned_from() {
    let office = Office::with_fortnight();
    let told =
        office.text("flights.csv").lines().enumerate().fold(String::new(), |text, (at, line)| {
            let exact = format!("{},2013-01-01T00:00Z", line.split(',').nth(6).unwrap());
            let (given, day) = (
                if at == 0 { "estimated_departure,estimated_at" } else { &exact },
                line.split(',').nth(5).unwrap(),
            );
            text + line
                + ","
                + &given.replace("2013-01-01T00", &format!("{}T00", &day[..10]))
                + "\n"
        });
    office.write("told.csv", told);
    office.write("quick.toml", QUICK);
    let [plain, told] = ["flights.csv", "told.csv"].map(|flights| {
        office.json(&format!("train gate --flights {flights} --recipe quick.toml --out m.obm"))
                ["scores"]["departure_mae"]
                .as_f64()
                .unwrap()
    });
    assert!(told < plain * 0.7, "{told} {plain}");
}

#[test]
fn altered_weights_under_a_repaired_checksum_fail_validation() {
    for kind in ["gate", "ga-bp"] {
        let (office, _) = trained(kind);
        let mut bytes = office.read("m.obm");
        let file = offblock::model_file::ModelFile::new(&bytes).unwrap();
        // The sign of a forest's scale, or of the gain of a network's first input.
        let word = match file.model().steps().next().unwrap().op {
            offblock_runtime::ops::Op::Forest(forest) => forest.outputs.at + 1,
            offblock_runtime::ops::Op::Dense(dense) => dense.matrix.at + 16,
            offblock_runtime::ops::Op::Perceptron(perceptron) => perceptron.hidden.at + 16,
            other => panic!("{other:?}"),
        };
        bytes[WEIGHTS_AT + word as usize * 4 + 3] ^= 0x80;
        format::seal(&mut bytes);
        office.write("m.obm", bytes);
        office.refuses("validate m.obm", "past the tolerance");
        office.refuses("validate m.obm --no-reference", "self-test");
        office.refuses("export m.obm --out m.onnx", "altered");
    }
}

#[test]
fn bad_files_and_requests_are_refused_by_cause_and_leave_nothing_behind() {
    let office = Office::with_fortnight();
    let model = office.read("models/gate.obm");
    let changed = |at: usize| {
        Vec::from_iter(
            model
                .iter()
                .enumerate()
                .map(|(index, byte)| byte + u8::from(index == at && *byte < 255)),
        )
    };
    for (bytes, cause) in [
        (model[..5000].to_vec(), "truncated"),
        (changed(64), "checksum"),
        (changed(4), "newer"),
        (b"a,b\n".to_vec(), "not an offblock model"),
    ] {
        office.write("bad.obm", bytes);
        for command in [
            "inspect bad.obm",
            "validate bad.obm",
            "bench bad.obm",
            "export bad.obm --out x.onnx",
            "predict bad.obm --flights flights.csv",
        ] {
            office.refuses(command, cause);
        }
    }
    office.write("alone.obm", &model);
    office.refuses("validate alone.obm", "alone.training.json.gz");
    office.write(
        "few.csv",
        String::from_iter(office.text("flights.csv").split_inclusive('\n').take(300)),
    );
    office.refuses("train gate --flights few.csv --out m.obm", "too little data");
    office.write("lacking.csv", office.text("few.csv").replacen("origin", "start", 1));
    office.refuses("train gate --flights lacking.csv --out m.obm", "origin");
    office.refuses("train gate --flights flights.csv --out flights.csv", "also an input");
    office.refuses("train gate --flights flights.csv --out nowhere/m.obm", "does not exist");
    office.refuses("train gate --flights flights.csv --airport SEA --out m.obm", "leaves from SEA");
    office.write("typo.toml", "[gate]\nleafs = 3\n");
    office.refuses("train gate --flights flights.csv --recipe typo.toml --out m.obm", "leafs");
    office.refuses("predict models/ga-bp.obm --flights flights.csv --lead 60", "push-back");
    office
        .refuses("predict models/gate.obm --flights flights.csv --from 2020-01-01", "no departure");
}

#[test]
fn a_log_of_departures_alone_trains_a_gate_model_and_one_flight_validates_it() {
    let office = Office::with_fortnight();
    let short = |line: &str| Vec::from_iter(line.split(',').take(7)).join(",") + "\n";
    let lines: Vec<String> = office.text("flights.csv").lines().map(short).collect();
    office.write("departures.csv", lines.concat());
    office.write("one.csv", lines[..2].concat());
    office.write("quick.toml", QUICK);
    let result = office.json("train gate --flights departures.csv --recipe quick.toml --out m.obm");
    assert!(
        result["scores"]["departure_mae"].is_number() && result["scores"]["arrival_mae"].is_null()
    );
    office.run("validate m.obm --flights one.csv");
}

#[test]
fn a_size_limit_leaves_out_the_last_trees() {
    let office = Office::with_fortnight();
    office.write("small.toml", "[gate]\ntrees = [60, 60, 60, 60, 60]\nmax_kib = 40\n");
    let bytes =
        office.json(&format!("train gate {DATA} --recipe small.toml --out m.obm"))["flash_bytes"]
            .as_u64()
            .unwrap();
    assert!((30 * 1024..=40 * 1024).contains(&bytes), "{bytes}");
    office.run("validate m.obm");
}

#[test]
fn an_imported_forest_takes_rows_by_name_and_agrees_with_lightgbm() {
    let office = Office::new();
    let tree = "num_leaves=2\nnum_cat=0\nsplit_feature=1\nthreshold=0.5\ndecision_type=10\nleft_child=-1\nright_child=-2\nleaf_value=-1 3";
    let head = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=1\nobjective=regression";
    office.write(
        "m.txt",
        format!(
            "{head}\nfeature_names=a b\nfeature_infos=none none\n\nTree=0\n{tree}\n\nend of trees\n"
        ),
    );
    office.run("import m.txt --out m.obm");
    for (trees, operator) in [("ranked", "forest"), ("Direct", "grove")] {
        let description = office.json(&format!("import m.txt --out t.obm --trees {trees}"));
        assert_eq!(description["operators"][0]["operator"], operator);
    }
    office.write("rows.csv", "B,a\n0.5,9\n0.6,0\nNA,9\n");
    let outputs = table(&office.run("predict m.obm --rows rows.csv"));
    assert_eq!(
        Vec::from_iter(outputs.iter().map(|row| (number(row, "y0") * 1000.0).round())),
        [-1000.0, 3000.0, -1000.0]
    );
    assert_eq!(office.json("validate m.obm --rows rows.csv")["reference"], "LightGBM");
    office.write("linear.txt", office.text("m.txt").replace("num_cat=0", "num_cat=0\nis_linear=1"));
    office.refuses("import linear.txt --out x.obm", "linear trees");
}

#[test]
fn the_report_compares_two_models_stands_alone_and_keeps_names_as_text() {
    let (office, result) = trained("gate");
    office.write("one.toml", "[gate]\ntrees = [1, 1, 1, 1, 1]\n");
    office.run(&format!("train gate {DATA} --recipe one.toml --out <img>.obm"));
    office.run(&format!("report m.obm {DATA} --compare <img>.obm --from 2013-01-02 --out r.html"));
    let page = office.text("r.html");
    for words in [
        "beats the simple rules",
        "This model is the better one",
        "flatter",
        "&lt;img&gt;.obm",
        "worst day",
        "instructions",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(
        ["<img", "<script", "<link", "http", "url(", "NaN"]
            .iter()
            .all(|outside| !page.contains(outside))
    );
    office.run(&format!("report m.obm {DATA} --out r.html"));
    let error = result["scores"]["departure_mae"].as_f64().unwrap();
    assert!(
        office
            .text("r.html")
            .contains(&format!("is out by {error:.*} min", if error < 10.0 { 2 } else { 1 }))
    );
    assert!(office.text("r.html").contains("Too few days"));
    office.refuses(
        &format!("report m.obm {DATA} --compare models/ga-bp.obm --out r.html"),
        "something else",
    );
}
