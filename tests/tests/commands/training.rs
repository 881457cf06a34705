//! What `train` guarantees: every shipped recipe trains, a written model validates and is not much
//! worse than the simple rule, and bad settings and oversized data are refused early.

use crate::totals::series;
use crate::{Office, mae, table};
use offblock::iso::Iso;
use offblock::model_file::ModelFile;
use offblock_airport::{Period, Time};
use offblock_runtime::format::{self, WEIGHTS_AT};
use offblock_runtime::ops::Op;
use offblock_tests::repository;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::sync::LazyLock;

const WEATHER: &str = "--weather models/nyc-2013/weather.csv.gz";

static SAMPLE_CSV: LazyLock<String> =
    LazyLock::new(|| Office::new().run("ingest --flights models/nyc-2013/flights.csv.zip"));

/// Every `step`th flight of the sample that is scheduled from `start` to before `end`, as CSV.
fn select_flights(start: &str, end: &str, step: usize) -> String {
    let mut lines = SAMPLE_CSV.split_inclusive('\n');
    let header = lines.next().unwrap();
    let selected = lines.filter(|line| (start..end).contains(&line.split(',').nth(5).unwrap()));
    [header].into_iter().chain(selected.step_by(step)).collect()
}

/// A series of `period_count` periods, whose totals come from `get_total(period_index, airport_index)`.
fn generate_series(
    period: Period,
    period_count: i32,
    airports: &[&str],
    mut get_total: impl FnMut(i32, usize) -> f32,
) -> String {
    let mut csv = String::from("time,airport,delayed\n");
    let first = period.containing(Time(19_723 * 1440));
    for period_index in 0..period_count {
        let start = Iso::new(period.start(first + period_index));
        let time = if period == Period::Day { start.date() } else { start.as_str() };
        for (airport_index, airport) in airports.iter().enumerate() {
            csv += &format!("{time},{airport},{}\n", get_total(period_index, airport_index));
        }
    }
    csv
}

/// Trains and validates every recipe for `kind` in `models/` and `models/papers/`, with the keys of
/// `overrides` replaced in its table, and any tuning limited to two trials.
fn check_shipped_recipes(kind: &str, flights: &str, overrides: &str, expected_count: usize) {
    let office = Office::new();
    office.write("flights.csv", flights);
    let recipes = Vec::from_iter(list_shipped_recipes().filter(|(it, _)| it == kind));
    assert_eq!(recipes.len(), expected_count);
    for (_, mut recipe) in recipes {
        let settings = recipe.entry(kind).or_insert(toml::Table::new().into());
        settings.as_table_mut().unwrap().extend(overrides.parse::<toml::Table>().unwrap());
        if let Some(tune) = recipe.get_mut("tune") {
            tune["budget"] = 2.into();
        }
        office.write("r.toml", recipe.to_string());
        let line = format!("train {kind} --flights flights.csv {WEATHER} --recipe r.toml");
        let description = office.json(&format!("{line} --out m.obm"));
        assert!(description["scores"].is_object(), "{recipe}");
        assert_eq!(office.json("validate m.obm")["passed"], true, "{recipe}");
    }
}

/// Each shipped recipe with its kind of model: the one that it has a table for, or else its name.
fn list_shipped_recipes() -> impl Iterator<Item = (String, toml::Table)> {
    const KINDS: [&str; 5] = ["gate", "ga-bp", "dcnn", "st-lightgbm", "magc-gru"];
    let entries = ["models", "models/papers"].map(|it| repository(it).read_dir().unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "toml")).map(|path| {
        let recipe: toml::Table = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        let is_kind =
            |kind: &&str| recipe.contains_key(*kind) || path.file_stem().unwrap() == *kind;
        let kind = KINDS.into_iter().find(is_kind).expect("a recipe names its kind of model");
        (kind.to_owned(), recipe)
    })
}

#[test]
fn the_shipped_gate_recipe_trains_and_validates() {
    let flights = select_flights("2013-10-14", "2013-10-22", 2);
    check_shipped_recipes("gate", &flights, "", 1);
}

#[test]
fn the_shipped_ga_bp_recipes_train_and_validate() {
    let flights = select_flights("2013-10-14", "2013-10-22", 2);
    check_shipped_recipes("ga-bp", &flights, "generations = 5", 2);
}

#[test]
fn the_shipped_dcnn_recipes_train_and_validate() {
    let flights = select_flights("2013-10-15", "2013-10-21", 6);
    check_shipped_recipes("dcnn", &flights, "steps = 3\nmax_flights = 300", 3);
}

#[test]
fn the_shipped_st_lightgbm_recipes_train_and_validate() {
    let flights = select_flights("2013-10-03", "2013-10-23", 1);
    check_shipped_recipes("st-lightgbm", &flights, "epochs = 2", 2);
}

#[test]
fn the_shipped_magc_gru_recipes_train_and_validate() {
    let flights = select_flights("2013-04-15", "2013-11-10", 8);
    check_shipped_recipes("magc-gru", &flights, "epochs = 2", 3);
}

#[test]
fn ga_bp_beats_the_rule_in_weather_that_its_training_week_lacked() {
    let office = Office::new();
    office.write("r.toml", "[ga-bp]\ngenerations = 5");
    // The training days are dry, and 8 and 9 May have heavy rain.
    office.write("flights.csv", select_flights("2013-05-01", "2013-05-10", 1));
    let data = format!("--flights flights.csv {WEATHER}");
    let description = office
        .json(&format!("train ga-bp {data} --recipe r.toml --test-from 2013-05-08 --out m.obm"));
    let get_score = |name: &str| description["scores"][name].as_f64().unwrap();
    assert!(get_score("arrival_mae") < get_score("departure_delay_rule_mae"), "{description}");
    office.run(&format!("validate m.obm {data}"));
}

#[test]
fn an_airport_that_was_almost_constant_in_training_does_not_disturb_the_others() {
    let office = Office::new();
    office.write("r.toml", "[magc-gru]\nepochs = 3\ncalendar = false");
    let random = &mut StdRng::seed_from_u64(1);
    let mut level = 0.0;
    let csv = generate_series(Period::Day, 300, &["DEN", "ORD", "SEA"], |day, airport_index| {
        level = 0.8 * level + random.random_range(-3.0..3.0);
        match (airport_index, day) {
            (2, 50) => 0.001,
            (2, ..240) => 0.0,
            (2, _) => 2.0,
            _ => 20.0 + level,
        }
    });
    office.write("days.csv", &csv);
    office.write("constant.csv", csv.replace("SEA,2\n", "SEA,0\n"));
    office.run("train magc-gru --series days.csv --recipe r.toml --out m.obm");
    office.run("validate m.obm --series days.csv");
    let [changed_mae, constant_mae] = ["days.csv", "constant.csv"].map(|name| {
        let line = format!("predict m.obm --series {name} --from 2024-08-29 --outcomes");
        let rows = table(&office.run(&line));
        mae(rows.iter().filter(|row| row["airport"] != "SEA"), "forecast", "actual")
    });
    assert!(changed_mae < 1.1 * constant_mae, "{changed_mae} {constant_mae}");
}

#[test]
fn trees_on_encodings_are_validated_by_stage_and_altered_weights_still_fail() {
    let office = Office::new();
    office.write("flights.csv", select_flights("2013-10-03", "2013-10-23", 1));
    office.write("r.toml", "[st-lightgbm]\nepochs = 2\nlags = false\nloss = 'squared'");
    office.run("train st-lightgbm --flights flights.csv --recipe r.toml --out m.obm");
    assert_eq!(office.json("validate m.obm")["quantisation"][1]["output"], "encodings");

    let original = office.read("m.obm");
    let file = ModelFile::new(&original).unwrap();
    // The sign of a graph convolution's first gain, and of the trees' scale.
    let word_indices = file.model().steps().filter_map(|step| match step.op {
        Op::Dense(dense) => Some(dense.matrix.at + 16),
        Op::Forest(forest) => Some(forest.outputs.at + 1),
        _ => None,
    });
    for word_index in Vec::from_iter(word_indices) {
        let mut bytes = original.clone();
        bytes[WEIGHTS_AT + word_index as usize * 4 + 3] ^= 0x80;
        format::seal(&mut bytes);
        office.write("m.obm", bytes);
        office.refuses("validate m.obm", "past the tolerance");
    }
}

#[test]
fn a_model_far_worse_than_the_rule_is_refused_and_leaves_the_old_files() {
    let office = Office::new();
    office.write("flights.csv", select_flights("2013-02-01", "2013-02-05", 2));
    office.write("days.csv", series(Period::Day, 250));
    office.write("m.obm", office.read("models/ga-bp.obm"));
    office.write("m.training.json.gz", office.read("models/ga-bp.training.json.gz"));
    let cases = [
        ("ga-bp", "--flights flights.csv", "generations = 0\niterations = 0", "departure delay"),
        (
            "magc-gru",
            "--series days.csv",
            "learning_rate = 10\nepochs = 1\nsettling_epochs = 0",
            "latest total",
        ),
    ];
    for (kind, data, settings, rule_name) in cases {
        office.write("r.toml", format!("[{kind}]\n{settings}"));
        let line = format!("train {kind} {data} --recipe r.toml --out m.obm");
        office.refuses(&line, rule_name);
        office.refuses(&format!("{line} --test-from 2099-01-01"), "on held-out training data");
    }
}

#[test]
fn a_model_that_fails_only_in_the_test_period_is_refused() {
    let office = Office::new();
    office.write("r.toml", "[st-lightgbm]\nepochs = 1\ntrees = 50");
    let random = &mut StdRng::seed_from_u64(1);
    // Trees cannot extrapolate to the level of the last two days.
    let csv = generate_series(Period::Hour, 240, &["DEN", "ORD"], |hour, _| {
        random.random_range(0.0..5.0) + if hour < 192 { 0.0 } else { 100.0 }
    });
    office.write("hours.csv", csv);
    office.refuses(
        "train st-lightgbm --series hours.csv --recipe r.toml --out m.obm",
        "MAE on the test period",
    );
}

#[test]
fn a_value_out_of_range_is_refused_before_the_data_is_read() {
    let office = Office::new();
    let cases = [
        ("[gate]\nleaves = 1", "`leaves` in [gate] is 1: it must be an integer from 2 to 4096"),
        ("[gate]\nleaves = 100000", "from 2 to 4096"),
        ("[gate]\nlearning_rate = 1e9", "above 0 and at most 2"),
        ("[gate]\nmax_flights = 0", "150 or more"),
        ("[gate]\ntrees = [1, 1, -1, 1, 1]", "each element must be an integer from 0"),
        ("[dcnn]\nbatch = 4611686018427387904", "from 1 to 1000000"),
        ("[dcnn]\ndepths = [16, 17]", "multiple of 4"),
        ("[magc-gru]\nheads = 3", "must divide `width`"),
        ("[tune]\nmethod = 'random'\nbudget = 0", "`budget` in [tune]"),
        ("lead = 1441", "from -1440 to 1440"),
        ("test_from = 'soon'", "`test_from`"),
        ("airport = 'Nowhere'", "IATA or ICAO code"),
    ];
    for (recipe, expected_message) in cases {
        office.write("r.toml", recipe);
        let mut command = office.command("train gate --flights absent.csv --recipe r.toml --out m");
        offblock_tests::refuses(&mut command, expected_message);
    }
}

#[test]
fn a_training_past_the_memory_limits_is_refused() {
    let office = Office::new();
    let rows = include_str!("../../../trainer/data/airports.tsv").lines();
    let airports = Vec::from_iter(rows.map(|row| &row[..3]).take(1000));
    let get_total = |index: i32, _| (index % 5) as f32;
    office.write("days.csv", generate_series(Period::Day, 121, &airports, get_total));
    office.write("r.toml", "[magc-gru]\nwidth = 64\nheads = 64");
    office.refuses(
        "train magc-gru --series days.csv --recipe r.toml --test-from 2099-01-01 --out m.obm",
        "the limit is 2048 MiB",
    );
    // A row has 172 values for each airport, so the limit is 1,453 hours.
    let one_airport = generate_series(Period::Hour, 1454, &airports[..1], get_total);
    let one_hour = generate_series(Period::Hour, 1, &airports[1..], get_total);
    office.write("hours.csv", one_airport + one_hour.split_once('\n').unwrap().1);
    office.write("r.toml", "[st-lightgbm]\nhours = 48");
    office
        .refuses("train st-lightgbm --series hours.csv --recipe r.toml --out m.obm", "1453 hours");
}
