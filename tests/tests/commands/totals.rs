//! The airport-network models, on made-up series with a known structure.

use crate::{Office, mae, table};
use offblock::iso::Iso;
use offblock_airport::{Period, Time};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const QUICK: &str =
    "[st-lightgbm]\nepochs = 6\ntrees = 150\n[magc-gru]\nepochs = 6\nlearning_rate = 0.03\n";

/// What happens at DEN comes to ORD one period later, and nothing else can be foreseen.
pub fn series(period: Period, periods: i32) -> String {
    let (random, mut text, mut upstream) =
        (&mut StdRng::seed_from_u64(1), String::from("time,airport,delayed\n"), 10);
    let first = period.containing(Time(19_723 * 1440));
    for number in first..first + periods {
        let (start, fresh) = (Iso::new(period.start(number)), random.random_range(0..21));
        let time = if period == Period::Day { start.date() } else { start.as_str() };
        for (airport, total) in [
            ("DEN", fresh),
            ("ORD", std::mem::replace(&mut upstream, fresh)),
            ("SEA", 5 + number % 2),
        ] {
            // A gap at one airport, and one at all three.
            if !(airport == "SEA" && number % 17 == 0 || (100..104).contains(&(number - first))) {
                text += &format!("{time},{airport},{total}\n");
            }
        }
    }
    text
}

fn office() -> Office {
    let office = Office::new();
    office.write("hours.csv", series(Period::Hour, 1500));
    office.write("days.csv", series(Period::Day, 900));
    office.write("routes.csv", "origin,dest,flights\nDEN,ORD,100\n");
    office.write("quick.toml", QUICK);
    office
}

const KINDS: [(&str, &str); 2] =
    [("st-lightgbm", "--series hours.csv --routes routes.csv"), ("magc-gru", "--series days.csv")];

#[test]
fn each_model_learns_what_only_its_graph_can_tell_it() {
    let office = office();
    for (kind, data) in KINDS {
        let line = format!("train {kind} {data} --recipe quick.toml");
        let result = office.json(&format!("{line} --out m.obm"));
        let from = result["test_from"].as_str().unwrap();
        let rows = table(&office.run(&format!("predict m.obm {data} --from {from} --outcomes")));
        let next = || rows.iter().filter(|row| row["steps_ahead"] == "1");
        assert!(
            (mae(next(), "forecast", "actual") - result["scores"]["mae"][0].as_f64().unwrap())
                .abs()
                < 1e-3,
            "{kind}"
        );
        // Chance alone is out by 5.2.
        let [unforeseeable, downstream] = ["DEN", "ORD"].map(|airport| {
            mae(next().filter(|row| row["airport"] == airport), "forecast", "actual")
        });
        assert!(unforeseeable > 4.5 && downstream < 2.5, "{kind}: {unforeseeable} {downstream}");

        assert!(
            office.json(&format!("validate m.obm {data}"))["reference"]
                .as_str()
                .unwrap()
                .starts_with("tract")
        );
        office.run(&format!("{line} --out same.obm"));
        assert!(office.read("m.obm") == office.read("same.obm"), "{kind}");
        office.run(&format!("report m.obm {data} --out r.html"));
        assert!(office.text("r.html").contains("The airport graph"));
    }
}

#[test]
fn tuning_keeps_a_journal_and_resumes_from_it() {
    let office = office();
    for ((kind, data), method) in KINDS.into_iter().zip(["bayesian", "dueling-dqn"]) {
        office.write(
            "tune.toml",
            format!(
                "{}[tune]\nmethod = \"{method}\"\nbudget = 3\n",
                QUICK.replace("epochs = 6", "epochs = 1")
            ),
        );
        let line = format!("train {kind} {data} --recipe tune.toml --out m.obm");
        office.run(&line);
        let (model, mut journal) = (
            office.read("m.obm"),
            serde_json::from_slice::<serde_json::Value>(&office.read("m.tuning.json")).unwrap(),
        );
        journal["losses"].as_array_mut().unwrap().truncate(2);
        office.write("m.tuning.json", journal.to_string());
        let log = String::from_utf8(office.command(&line).output().unwrap().stderr).unwrap();
        assert!(
            log.contains("resuming from 2 trainings")
                && log.matches(": held-out loss").count() + log.matches("trying ").count() == 1,
            "{log}"
        );
        assert!(office.read("m.obm") == model, "{kind}");
    }
}

#[test]
fn an_unusable_series_is_refused_by_cause() {
    let office = office();
    office.write("short.csv", series(Period::Day, 99));
    office.refuses("train magc-gru --series short.csv --out m.obm", "too short");
    office.refuses("train magc-gru --series hours.csv --out m.obm", "step of 60 minutes");
    office.write("twice.csv", office.text("days.csv") + "2024-01-02,DEN,99\n");
    office.refuses("train magc-gru --series twice.csv --out m.obm", "duplicate");
    office.write("uneven.csv", office.text("hours.csv") + "2024-01-02T00:25Z,DEN,99\n");
    office.refuses("train st-lightgbm --series uneven.csv --out m.obm", "step");
    office.refuses("train gate --series days.csv --out m.obm", "--flights");

    office.run("train magc-gru --series days.csv --recipe quick.toml --out m.obm");
    office.write("stranger.csv", office.text("days.csv").replace("SEA", "BOS"));
    let output = office.command("predict m.obm --series stranger.csv").output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("BOS"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("1 of the series' 3 airports"));
    let scaled = office.text("days.csv").replace('\n', "00\n").replacen("delayed00", "delayed", 1);
    office.write("scaled.csv", scaled);
    office.refuses("predict m.obm --series scaled.csv", "another unit");
    office.write("short.csv", series(Period::Day, 89));
    office.refuses("predict m.obm --series short.csv", "warming up");
    office.write("enough.csv", series(Period::Day, 90));
    let rows = table(&office.run("predict m.obm --series enough.csv"));
    assert_eq!((rows.len(), rows[0]["period"].as_str()), (15, "2024-03-31"));
}
