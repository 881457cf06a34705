//! The work around a model: events through the state and the features, and `offblock predict`.

use crate::cases::{SAMPLE, Sample, shipped_path};
use crate::race;
use crate::table::{Table, duration, rounded, target};
use crate::workshop::run;
use anyhow::Result;
use offblock::model_file::ModelFile;
use offblock::predict::Request;
use offblock::replay::{Moment, Timeline, play};
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

pub fn time(sample: &Sample) -> Result<Table> {
    let mut table =
        Table::new("The whole path, on all of nyc-2013", &["Work"], &["Result", "Target"]);
    let file = ModelFile::read(&shipped_path("gate"))?;
    let gate = file.forecaster()?;
    let (feed, request) = (gate.setup().feed, Request { lead: gate.setup().lead, from: None });
    let moments = || Timeline::new(&sample.history, feed, &request);
    let events = moments().filter(|moment| matches!(moment, Moment::Event(_))).count();
    let spent = race::medians(&mut [false, true], |&mut featured| {
        race::once(|| {
            play(moments(), feed, |state, flight| {
                black_box(featured.then(|| gate.features(state, &flight.id)));
                Ok(())
            })
        })
    })?;
    let work = ["Events through the state", "The same, with every flight's features"];
    for (work, spent) in work.into_iter().zip(spent) {
        let millions = events as f64 / spent * 1e3;
        let cells = [
            format!("{} million a second", rounded(millions)),
            target("2 million".into(), millions >= 2.0),
        ];
        table.push(&[work], cells.into());
    }

    let spent = race::medians(&mut [()], |()| {
        let mut predict = Command::new(&sample.workshop.command);
        predict.arg("predict").arg(shipped_path("gate"));
        predict
            .args(["--flights", SAMPLE[0], "--weather", SAMPLE[1]])
            .stdout(tempfile::tempfile()?);
        let start = Instant::now();
        run(&mut predict).map(|_| start.elapsed().as_nanos() as f64)
    })?[0];
    let work = "`offblock predict` to a file, by the wall clock";
    table.push(&[work], vec![duration(spent), target("2 s".into(), spent < 2e9)]);
    Ok(table)
}
