//! What a model file says of itself.

use crate::model_file::ModelFile;
use crate::totals;
use anyhow::Result;
use offblock_airport::{Capacity, Forecaster};
use offblock_runtime::Model;
use offblock_runtime::format::VERSION;
use serde_json::{Value, json};

/// Each step's operator, sizes and memory, and the most operations that it takes for a row.
pub fn operators(model: &Model) -> Vec<Value> {
    let describe = |step| {
        let (operations, shape) = (model.step_cost(&step), step.op.shape());
        json!({
            "operator": step.op.name(),
            "inputs": shape.sources[0],
            "outputs": shape.target,
            "scratch_bytes": shape.scratch * 4,
            "ram_bytes": (shape.sources[0] + shape.sources[1] + shape.target + shape.scratch) * 4,
            "operations": operations,
        })
    };
    model.steps().map(describe).collect()
}

/// The kind, inputs, training period, scores and sizes of a model.
pub fn describe(file: &ModelFile) -> Result<Value> {
    let model = file.model();
    let structure = model.structure();
    let names = |names: &str, count: usize| {
        if names.is_empty() { json!(count) } else { names.lines().collect() }
    };
    let work_bytes = (model.work_words() + model.inputs() + model.outputs()) * 4;
    let mut description = json!({
        "kind": structure.kind,
        "format_version": VERSION,
        "checksum": format!("{:08x}", file.checksum()),
        "flash_bytes": file.bytes().len(),
        "ram_bytes": work_bytes,
        "operations": model.cost(),
        "inputs": names(structure.input_names, model.inputs()),
        "outputs": names(structure.output_names, model.outputs()),
        "operators": operators(&model),
    });
    if !structure.application.is_empty() {
        let setup = *Forecaster::new(model.clone())?.setup();
        let Capacity { legs, trends, stations, totals, .. } = setup.capacity;
        if let Some(network) = setup.network {
            description["measure"] = json!(network.measure);
            description["history_needed"] =
                json!(format!("{} {}", network.window, totals::unit(network.period)));
        }
        description["forecast_at"] = match setup.lead {
            _ if setup.network.is_some() => json!("the start of the first period"),
            Some(lead) => json!(format!("{} minutes before the scheduled departure", lead.0)),
            None => json!("push-back"),
        };
        description["feed"] = json!({
            "sees": match setup.feed.home {
                _ if setup.network.is_some_and(|network| !network.from_flights) => "each airport's totals".into(),
                Some(home) => format!("arrivals and departures at {home}"),
                None => "every flight".into(),
            },
            "airports": Value::from_iter(setup.zones.airports().map(|airport| airport.to_string())),
            "legs": legs,
            "trends": trends,
            "stations": stations,
            "totals": totals,
            "state_ram_bytes": setup.capacity.device_bytes(),
        });
    }
    if let Ok(Value::Object(provenance)) = serde_json::from_str(structure.provenance) {
        for (key, value) in provenance {
            // What was measured from the file stands, whatever its provenance says.
            if description[&key].is_null() {
                description[key] = value;
            }
        }
    }
    Ok(description)
}
