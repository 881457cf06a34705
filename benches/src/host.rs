//! The tables of this processor: a row's time beside each peer's, and the time from opening a file.

use crate::cases::{Case, Entry};
use crate::peers::{Contender, FOR_ONNX, FOR_TREES, Open, Peers, SAME_TREES};
use crate::race::{self, Calls, Pass};
use crate::table::{Table, duration, times};
use crate::workshop::Workshop;
use anyhow::{Context, Result};
use offblock::model_file::ModelFile;

const OURS: &str = "offblock";
/// How many times as soon as any peer a model should give its first forecast.
const OPENING_TARGET: f64 = 20.0;

fn ours<'a>(case: &Case, workshop: &Workshop) -> Result<Contender<'a>> {
    let path = workshop.file("model.obm", case.model.file.bytes())?;
    let open: Open = Box::new(move |calls| {
        let file = ModelFile::read(&path)?;
        let words = if calls.together == 1 {
            file.model().work_words()
        } else {
            file.model().batch_work_words()
        };
        let mut work = vec![0; words];
        Ok(Box::new(move |outputs| {
            let (model, outputs) =
                (file.model(), outputs.chunks_mut(calls.together * calls.outputs));
            for (rows, outputs) in calls.rows.chunks(calls.together * calls.inputs).zip(outputs) {
                match calls.together {
                    1 => model.evaluate(rows, outputs, &mut work)?,
                    _ => model.evaluate_batch(rows, outputs, &mut work)?,
                }
            }
            Ok(())
        }))
    });
    Ok(Contender { name: OURS, tolerance: SAME_TREES, open })
}

/// The cells for our least time, each peer's, and the ratio with its target.
fn cells(timings: &[(&str, f64)], peers: &[&str], target: f64) -> Vec<String> {
    let least = |name: &str| {
        timings.iter().filter(|timing| timing.0 == name).map(|timing| timing.1).reduce(f64::min)
    };
    let fastest = peers.iter().filter_map(|name| least(name)).fold(f64::NAN, f64::min);
    let names = [OURS].iter().chain(peers);
    let cells = names.map(|name| least(name).map_or_else(|| "–".into(), duration));
    cells.chain(times(fastest / least(OURS).unwrap_or(f64::NAN), target)).collect()
}

fn table(title: &'static str, labels: &[&'static str], peers: &[&'static str]) -> Table {
    Table::new(title, labels, &[&[OURS], peers, &["Times as fast", "Target"]].concat())
}

pub struct Host<'w> {
    workshop: &'w Workshop,
    peers: Peers<'w>,
    forests: Table,
    networks: Table,
    opening: Table,
}

const FOREST_PEERS: [&str; 4] = [FOR_TREES[0], FOR_TREES[1], FOR_TREES[2], FOR_ONNX[0]];

impl<'w> Host<'w> {
    pub fn new(workshop: &'w Workshop) -> Result<Self> {
        Ok(Self {
            workshop,
            peers: Peers::new(workshop)?,
            forests: table("Forests, a row's time", &["Model", "Calls"], &FOREST_PEERS),
            networks: table("Networks, a row's time", &["Model", "Calls"], &FOR_ONNX),
            opening: table("From opening the file to the first forecast", &["Model"], &FOR_ONNX),
        })
    }

    /// Adds a case to the tables.
    pub fn time(&mut self, entry: &Entry, case: &Case) -> Result<()> {
        let (inputs, width) = (case.inputs(), case.model.training.graph.outputs());
        let calls = Calls { rows: &case.rows, inputs, outputs: width, together: 1 };
        let expected = case.model.file.evaluate(&case.rows)?;
        let mut contenders = self.peers.for_onnx(case, true)?;
        contenders.push(ours(case, self.workshop)?);

        let first_row = Calls { rows: &case.rows[..inputs], ..calls };
        let unoptimised = self.peers.for_onnx(case, false)?;
        // The targets above 1 are those of the shipped sizes.
        if entry.targets[0] > 1.0 {
            let mut openers = Vec::from_iter(contenders.iter().chain(&unoptimised));
            let spent = race::medians(&mut openers, |contender| {
                let open = || {
                    let mut pass = (contender.open)(first_row)?;
                    pass(&mut vec![0.0; width]).map(|()| pass)
                };
                // Otherwise a contender's time would depend on who filled the caches before it.
                drop(open()?);
                race::once(open)
            })?;
            let timings = Vec::from_iter(openers.iter().map(|it| it.name).zip(spent));
            self.opening.push(&[entry.name], cells(&timings, &FOR_ONNX, OPENING_TARGET));
        }

        contenders.extend(self.peers.for_trees(case)?);
        // A smaller batch may suit a network's peers' caches better.
        let mut batches = vec![calls.count()];
        batches.extend(Some(calls.count() / 8).filter(|&rows| rows > 1 && case.forest().is_none()));
        for ((label, sizes), target) in
            [("one row", vec![1]), ("batch", batches)].into_iter().zip(entry.targets)
        {
            let (mut passes, mut outputs) = (Vec::<(&str, Pass)>::new(), expected.clone());
            for (together, contender) in
                sizes.iter().flat_map(|&size| contenders.iter().map(move |it| (size, it)))
            {
                let mut checked = || {
                    let mut pass = (contender.open)(Calls { together, ..calls })?;
                    outputs.fill(f32::NAN);
                    pass(&mut outputs)?;
                    contender.tolerance.check(&expected, &outputs, width).map(|()| pass)
                };
                passes.push((contender.name, checked().context(contender.name)?));
            }
            let spent = race::medians(&mut passes, |(_, pass)| race::repeated(pass, &mut outputs))?;
            let each_row = spent.iter().map(|spent| spent / calls.count() as f64);
            let timings = Vec::from_iter(passes.iter().map(|pass| pass.0).zip(each_row));
            match case.forest() {
                Some(_) => {
                    self.forests.push(&[entry.name, label], cells(&timings, &FOREST_PEERS, target))
                }
                None => {
                    self.networks.push(&[entry.name, label], cells(&timings, &FOR_ONNX, target))
                }
            }
        }
        Ok(())
    }

    pub fn tables(self) -> [Table; 3] {
        [self.forests, self.networks, self.opening]
    }
}
