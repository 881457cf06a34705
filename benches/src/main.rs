//! Times offblock beside its peers: the same models and real rows, one thread, one run.
//! `./x bench` installs the peers and calls this from the project's root.

mod cases;
mod chip;
mod host;
#[allow(unsafe_code)]
mod peers;
mod race;
mod table;
mod whole_path;
mod workshop;

use anyhow::{Result, ensure};
use cases::{Sample, forests, networks};
use clap::Parser;
use host::Host;
use offblock_runtime::Isa;
use table::Table;
use workshop::Workshop;

type Section = (&'static str, fn(&Sample) -> Result<Table>);

const SECTIONS: [Section; 3] = [
    ("Cortex-M4 peers", chip::beside_peers),
    ("Cortex-M4 shipped", |_| chip::shipped()),
    ("whole path", whole_path::time),
];

/// Times offblock beside its peers, and prints Markdown tables
#[derive(Parser)]
#[command(name = "./x bench", bin_name = "./x bench")]
struct Arguments {
    /// Run only the cases whose names hold one of these, such as forest, GA-BP, shipped, M4 or path
    #[arg(value_name = "TEXT")]
    only: Vec<String>,
    #[command(flatten)]
    workshop: Workshop,
}

fn main() -> Result<()> {
    let Arguments { only, workshop } = Arguments::parse();
    let wanted = |name: &str| {
        only.is_empty()
            || only.iter().any(|text| name.to_lowercase().contains(&text.to_lowercase()))
    };
    let entries = Vec::from_iter(forests::all().into_iter().chain(networks::all()));
    let names = Vec::from_iter(entries.iter().map(|it| it.name).chain(SECTIONS.map(|it| it.0)));
    ensure!(names.iter().any(|name| wanted(name)), "the cases are:\n{}", names.join("\n"));

    let (sample, mut host) = (Sample::new(&workshop)?, Host::new(&workshop)?);
    // A case that fails does not cost the others their figures.
    let mut failed = Vec::new();
    let mut attempt = |name, work: &mut dyn FnMut() -> Result<()>| {
        eprintln!("{name}");
        if let Err(error) = work() {
            eprintln!("  failed: {error:#}");
            failed.push(name);
        }
    };
    for entry in entries.iter().filter(|entry| wanted(entry.name)) {
        attempt(entry.name, &mut || host.time(entry, &(entry.make)(&sample)?));
    }
    let mut tables = Vec::from(host.tables());
    for (name, section) in SECTIONS.into_iter().filter(|section| wanted(section.0)) {
        attempt(name, &mut || section(&sample).map(|table| tables.push(table)));
    }
    println!("offblock uses {}.", Isa::best().name());
    tables.iter().for_each(|table| print!("{table}"));
    ensure!(failed.is_empty(), "these failed: {}", failed.join("; "));
    Ok(())
}
