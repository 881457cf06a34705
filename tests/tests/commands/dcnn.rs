//! DCNN, on a fortnight of the sample.

use crate::{Office, Row, number, table};
use offblock::graph::Operation;
use offblock::training::Training;
use std::process::Stdio;

const DATA: &str = "--flights flights.csv --weather weather.csv";

fn office(settings: &str) -> Office {
    let office = Office::with_fortnight();
    office.write("r.toml", format!("[dcnn]\nbatch = 32\n{settings}"));
    office
}

fn chances(row: &Row) -> [f64; 5] {
    std::array::from_fn(|level| number(row, &format!("level_{level}")))
}

/// The log loss of `predict --outcomes`'s rows, and the share whose likeliest level came true.
pub fn scores(rows: &[Row]) -> [f64; 2] {
    let arrived = Vec::from_iter(rows.iter().filter(|row| !row["actual_arrival_delay"].is_empty()));
    arrived.iter().fold([0.0; 2], |[loss, right], row| {
        let delay = number(row, "actual_arrival_delay");
        let given =
            chances(row)[[15.0, 60.0, 120.0, 240.0].iter().filter(|&&it| delay >= it).count()];
        let is_likeliest = chances(row).iter().all(|&chance| chance <= given);
        let count = arrived.len() as f64;
        [loss - given.ln() / count, right + f64::from(is_likeliest) / count]
    })
}

#[test]
fn it_learns_chances_that_undo_the_undersampling() {
    let office = office("steps = 200");
    let result = office.json(&format!("train dcnn {DATA} --recipe r.toml --out m.obm"));
    let reported = |name: &str| result["scores"][name].as_f64().unwrap();
    let rows = table(&office.run(&format!("predict m.obm {DATA} --from 2013-01-12 --outcomes")));
    let [loss, accuracy] = scores(&rows);
    assert!((loss - reported("log_loss")).abs() < 1e-3, "{loss} {result}");
    assert!((accuracy - reported("accuracy")).abs() < 1e-3, "{accuracy} {result}");
    assert!(reported("quantisation_cost_pct").abs() < 1.0 && result["device"] == "cpu", "{result}");

    let mut trained = table(&office.run(&format!("predict m.obm {DATA} --outcomes")));
    trained.retain(|row| {
        row["scheduled_departure"].as_str() < "2013-01-12"
            && !row["actual_arrival_delay"].is_empty()
    });
    let mean =
        |of: &dyn Fn(&Row) -> f64| trained.iter().map(of).sum::<f64>() / trained.len() as f64;
    let on_time = mean(&|row| f64::from(number(row, "actual_arrival_delay") < 15.0));
    // Training saw fewer than half on time.
    assert!(on_time > 0.8 && (mean(&|row| chances(row)[0]) - on_time).abs() < 0.04);
    assert!(trained.iter().all(|row| (chances(row).iter().sum::<f64>() - 1.0).abs() < 1e-5));

    assert_eq!(office.json(&format!("validate m.obm {DATA}"))["reference"], "tract");
    office.run(&format!("report m.obm {DATA} --out m.html"));
    assert!(office.text("m.html").contains(&format!("{loss:.4}")));
}

#[test]
fn the_papers_56_layers_run_on_cortex_m4() {
    let office = office("depth = 56\nside = 15\nsteps = 1\nmax_flights = 600\noptimiser = 'sgd'");
    let result = office
        .json(&format!("train dcnn {DATA} --recipe r.toml --test-from 2014-01-01 --out m.obm"));
    let graph = Training::read(&office.path("m.obm")).unwrap().graph;
    let convolutions =
        graph.nodes.iter().filter(|it| matches!(it.operation, Operation::Convolve(_)));
    // With the two poolings and the dense layer, that is 56.
    assert_eq!(convolutions.clone().count(), 53);
    assert_eq!(convolutions.filter(|node| node.sources.len() == 2).count(), 26);
    let fits = |name: &str, kib: u64| result[name].as_u64().unwrap() <= kib * 1024;
    assert!(fits("flash_bytes", 256) && fits("ram_bytes", 64), "{result}");
    let verdict = office.json("validate m.obm --on cortex-m4 --no-reference");
    assert!(verdict["targets"].as_array().unwrap().contains(&"cortex-m4".into()));
}

#[test]
fn a_killed_training_resumes_and_gives_the_same_file() {
    let office = office("steps = 60\nmax_flights = 1500");
    let line = format!("train dcnn {DATA} --recipe r.toml --test-from 2014-01-01 --out");
    office.run(&format!("{line} whole.obm"));
    let mut child = office.command(&format!("{line} m.obm")).stderr(Stdio::null()).spawn().unwrap();
    while !office.path("m.obm.checkpoint").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended without a checkpoint");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let resumed = office.command(&format!("{line} m.obm")).output().unwrap();
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("resuming after epoch"));
    assert!(office.read("m.obm") == office.read("whole.obm"));
    assert!(!office.path("m.obm.checkpoint").exists());
}

#[test]
fn an_ablation_changes_one_thing_and_bad_settings_are_refused() {
    let office = office("steps = 1\nmax_flights = 600");
    let tables = office.json(&format!("ablate dcnn {DATA} --recipe r.toml --vary weather"));
    let rows = tables[0]["rows"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row[0])),
        ["class frequencies", "with", "without"]
    );
    assert_ne!(rows[1][1], rows[2][1]);
    for (settings, cause) in [("depth = 18", "multiple of 4"), ("side = 5", "or more")] {
        office.write("r.toml", format!("[dcnn]\n{settings}"));
        office.refuses(&format!("train dcnn {DATA} --recipe r.toml --out m.obm"), cause);
    }
}
