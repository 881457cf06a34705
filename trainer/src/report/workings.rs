//! The report's second half, for the engineer: what drives the model, how it trained, what
//! quantisation cost, and what it needs of a device.

use super::chart::{Chart, matrix, number, ranking};
use super::table;
use crate::graph::Operation;
use crate::training::Training;
use crate::validate::Verdict;
use maud::{Html, html};
use serde_json::Value;

/// The firmware runs its STM32F405 at 16 MHz, and no instruction takes less than a cycle.
const CYCLES_A_MILLISECOND: f64 = 16_000.0;

/// `airports` are a network model's, and `outputs` the names of any model's.
pub fn drivers(training: &Training, airports: &[String], outputs: &[&str]) -> Html {
    let mut charts = Vec::new();
    for node in &training.graph.nodes {
        let Operation::Forest(parts) = &node.operation else { continue };
        // A gate model's median and late probability say enough.
        for (at, part) in parts.iter().enumerate().filter(|(at, _)| parts.len() == 1 || at % 2 == 1)
        {
            let mut gains: Vec<(String, f64)> =
                part.ensemble.input_names.iter().map(|name| (name.clone(), 0.0)).collect();
            let splits = || part.ensemble.trees.iter().flat_map(|tree| &tree.splits);
            let total: f64 = splits().map(|split| split.gain).sum();
            splits()
                .for_each(|split| gains[split.input].1 += 100.0 * split.gain / total.max(1e-30));
            charts.push(ranking(
                &format!("Share of the trees' gain, %: {}", outputs.get(at).unwrap_or(&"output")),
                gains,
                15,
            ));
        }
    }
    if let Some(grades) = training.findings["grey_grades"].as_object() {
        let grades =
            grades.iter().filter_map(|(name, grade)| Some((name.clone(), grade.as_f64()?)));
        charts.push(ranking("Grey relational grade of each factor", grades.collect(), 40));
    }
    let edges: Vec<f64> = training.findings["graph"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_f64)
        .collect();
    if !edges.is_empty() && edges.len() == airports.len().pow(2) {
        charts.push(matrix(
            "The airport graph: what each row's airport takes from each column's",
            airports,
            &edges,
        ));
    }
    html! { @if !charts.is_empty() { h2 { "What drives the forecasts" } .charts { @for chart in charts { (chart) } } } }
}

pub fn curves(training: &Training) -> Html {
    let charts = training.curves.iter().filter(|curve| curve.values.len() > 1).map(|curve| Chart {
        title: curve.name.clone(),
        labels: (1..=curve.values.len()).map(|round| round.to_string()).collect(),
        series: vec![("loss", curve.values.iter().map(|&loss| loss.into()).collect())],
    });
    let charts: Vec<Html> = charts.map(|chart| chart.lines(false)).collect();
    html! { @if !charts.is_empty() { h2 { "Training and tuning" } .charts { @for chart in charts { (chart) } } } }
}

pub fn quantisation(verdict: &Verdict) -> Html {
    let rows = verdict.quantisation.iter().map(|cost| {
        let errors = [cost.max_error, cost.rms_error, cost.tolerance].map(number);
        let maes = [cost.float_mae, cost.quantised_mae]
            .map(|mae| mae.map_or("–".into(), |mae| mae.to_string()));
        [[cost.output.clone()].as_slice(), &errors, &maes].concat()
    });
    html! {
        h2 { "What quantisation cost" }
        @for fault in &verdict.faults { p.verdict.bad { (fault) } }
        @if let Some(reference) = &verdict.reference {
            p { "The model file against its float original, as " (reference) " computes it, on " (verdict.rows) " rows." }
            (table(&["Output", "Largest difference", "RMS difference", "Tolerance", "Float MAE", "Quantised MAE"], rows))
        } @else {
            p { "The training record is not beside the model file, so its float original, its curves and what drives it are not shown." }
        }
    }
}

/// `instructions` is an evaluation's count on the emulated Cortex-M4, or why there is none.
pub fn device(description: &Value, instructions: &anyhow::Result<u64>, host_ns: f64) -> Html {
    let kib = |bytes: &Value| bytes.as_f64().map(|bytes| format!("{} KiB", number(bytes / 1024.0)));
    let time = match instructions {
        Ok(count) => format!(
            "{count} instructions: at least {} ms at the board's 16 MHz",
            number(*count as f64 / CYCLES_A_MILLISECOND)
        ),
        Err(error) => format!("not measured: {error:#}"),
    };
    let rows = [
        ("Flash", kib(&description["flash_bytes"])),
        ("RAM for a forecast", kib(&description["ram_bytes"])),
        ("RAM for the airport state", kib(&description["feed"]["state_ram_bytes"])),
        ("One evaluation on the emulated Cortex-M4", Some(time)),
        (
            "One evaluation on the machine that wrote this",
            Some(format!("{} µs", number(host_ns / 1000.0))),
        ),
    ];
    html! {
        h2 { "On the device" }
        (table(&[], rows.into_iter().filter_map(|(name, value)| Some(vec![name.into(), value?]))))
        details { summary { "All that the model file says of itself" } pre { (format!("{description:#}")) } }
    }
}
