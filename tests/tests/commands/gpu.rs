//! Training on a GPU, held against the CPU. `./x gpu` runs the ignored test, on software Vulkan
//! where there is no card.

use crate::Office;
use crate::totals::series;
use offblock::training::Training;
use offblock_airport::Period;
use offblock_tests::refuses;

#[test]
fn asking_for_a_gpu_that_is_not_there_is_an_error() {
    let office = Office::new();
    office.write("days.csv", series(Period::Day, 200));
    let mut command = office.command("train magc-gru --series days.csv --device gpu --out m.obm");
    refuses(
        command
            .env_remove("OFFBLOCK_SOFTWARE_GPU")
            .env("VK_DRIVER_FILES", "none.json")
            .env("VK_ICD_FILENAMES", "none.json"),
        "use --device cpu",
    );
    office.refuses("train gate --flights none.csv --device gpu --out m.obm", "use --device cpu");
    assert!(!office.path("m.obm").exists());
}

/// Every number in a float graph but its trees, which are text.
fn numbers(value: &serde_json::Value) -> Vec<f64> {
    match value {
        serde_json::Value::Array(items) => items.iter().flat_map(numbers).collect(),
        serde_json::Value::Object(fields) => fields.values().flat_map(numbers).collect(),
        _ => Vec::from_iter(value.as_f64()),
    }
}

#[test]
#[ignore = "needs the gpu feature: run ./x gpu"]
fn a_few_steps_on_the_gpu_give_the_cpus_weights() {
    let office = Office::with_fortnight();
    office.write("hours.csv", series(Period::Hour, 250));
    office.write("days.csv", series(Period::Day, 220));
    let flights = "--flights flights.csv --weather weather.csv --test-from 2014-01-01";
    let dcnn = "max_flights = 600\noptimiser = 'sgd'\nbatch = 64\ndecay = 1\nsteps";
    // Each with a shorter and a longer training.
    let cases = [
        ("dcnn", flights, dcnn, [1, 8]),
        ("magc-gru", "--series days.csv", "settling_epochs = 1\nepochs", [1, 2]),
        ("st-lightgbm", "--series hours.csv", "trees = 5\nepochs", [1, 2]),
    ];
    for (kind, data, settings, [short, long]) in cases {
        let weights = |device: &str, length: usize| {
            office.write("r.toml", format!("[{kind}]\n{settings} = {length}"));
            let line = format!("train {kind} {data} --recipe r.toml --device {device} --out m.obm");
            assert_eq!(office.json(&line)["device"] == "cpu", device == "cpu");
            let graph = Training::read(&office.path("m.obm")).unwrap().graph;
            numbers(&serde_json::to_value(graph).unwrap())
        };
        let cpu = weights("cpu", long);
        let [apart, moved] = [weights("gpu", long), weights("cpu", short)].map(|other| {
            assert_eq!(other.len(), cpu.len());
            cpu.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        });
        println!(
            "{kind}: the weights are {apart:.2e} apart; the later steps moved them {moved:.2e}"
        );
        assert!(apart < 0.02 * moved, "{kind}");
    }
}

#[test]
#[ignore = "needs the gpu feature: run ./x gpu"]
fn examples_larger_than_one_storage_buffer_train_as_on_the_cpu() {
    // 160,000 flights of 15×15 values take 137 MiB. Software Vulkan's buffers hold 128.
    let office = Office::new();
    let settings = "max_flights = 160000\nside = 15\nchannels = 1\noptimiser = 'sgd'\nsteps = 1";
    office.write("r.toml", format!("[dcnn]\n{settings}"));
    let get_held_out_loss = |device: &str| {
        let data = "--flights models/nyc-2013/flights.csv.zip --test-from 2013-12-30";
        office.run(&format!("train dcnn {data} --recipe r.toml --device {device} --out m.obm"));
        Training::read(&office.path("m.obm")).unwrap().curves[0].values[0]
    };
    let [gpu_loss, cpu_loss] = ["gpu", "cpu"].map(get_held_out_loss);
    assert!((gpu_loss - cpu_loss).abs() < 0.01 * cpu_loss, "{gpu_loss} against {cpu_loss}");
}
