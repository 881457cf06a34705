//! Times the same calls from Rust and from C, in turns within one process, and prints a Markdown
//! table. It fails if their results differ. `benches/interfaces/run` builds and starts it.
#![allow(unsafe_code)]

use anyhow::{Context, Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use libloading::Library;
use offblock_airport::{Event, FlightId, Forecaster, Kiosk, Minutes, Model, News, Tail, Time};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// How long each pair of timings takes.
const PERIOD: Duration = Duration::from_secs(2);
/// Calls in a pass.
const CALLS: usize = 64;
/// 2013-12-10T11:00Z, when the made-up day's first flight is to leave.
const MORNING: Time = Time(23_111_220);

/// As in `loops.c`.
#[repr(C)]
struct Departure {
    scheduled: i64,
    left: i64,
    number: u16,
    tail: [u8; 6],
}

/// The functions of `loops.c`.
struct Loops {
    load: unsafe extern "C" fn(*const u8, usize) -> i32,
    evaluate: unsafe extern "C" fn(*const f32, usize, *mut f32, *mut u32, usize) -> i32,
    tell: unsafe extern "C" fn(*const Departure, usize, i64) -> i32,
    forecast: unsafe extern "C" fn(usize, usize, *mut f32) -> i32,
}

fn succeeded(status: i32) -> Result<()> {
    ensure!(status == 0, "a call from C failed");
    Ok(())
}

/// Prints the nanoseconds a call in each language's fastest pass. `pass` is told whether to use C.
fn race(
    label: &str,
    values: usize,
    mut pass: impl FnMut(bool, &mut [f32]) -> Result<()>,
) -> Result<()> {
    let (mut outputs, mut least) = ([0.0, 1.0].map(|it| vec![it; values]), [Duration::MAX; 2]);
    let start = Instant::now();
    while start.elapsed() < PERIOD {
        for (side, outputs) in outputs.iter_mut().enumerate() {
            // The first pass brings this side's code back into the cache.
            for _ in 0..4 {
                let before = Instant::now();
                pass(side == 1, black_box(outputs))?;
                least[side] = least[side].min(before.elapsed());
            }
        }
    }
    let [rust, c] = outputs.each_ref().map(|it| cast_slice::<f32, u32>(it));
    ensure!(rust == c, "{label}: C and Rust give other bits");
    let [rust, c] = least.map(|time| time.as_nanos() as f64 / CALLS as f64);
    println!("| {label} | {rust:.0} | {c:.0} | {:.2} |", c / rust);
    Ok(())
}

fn rows(model: &Model, c: &Loops) -> Result<()> {
    let vectors = Vec::from_iter(model.self_test_vectors().map(|(row, _)| row));
    let rows = Vec::from_iter(vectors.into_iter().cycle().take(CALLS).flatten().copied());
    ensure!(rows.len() == CALLS * model.inputs(), "the model has no self-test vectors");
    let mut work = vec![0; model.work_words() + model.outputs() + 1];
    let label = format!("`{}` | a feature row", model.structure().kind);
    race(&label, CALLS * model.outputs(), |in_c, outputs| {
        if in_c {
            let (outputs, bytes, work) = (outputs.as_mut_ptr(), 4 * work.len(), work.as_mut_ptr());
            // SAFETY: the buffers are for this many rows of the model that C has loaded.
            return succeeded(unsafe { (c.evaluate)(rows.as_ptr(), CALLS, outputs, work, bytes) });
        }
        let mut each = rows.chunks(model.inputs()).zip(outputs.chunks_mut(model.outputs()));
        Ok(each.try_for_each(|(row, output)| model.evaluate(row, output, &mut work))?)
    })
}

/// Halfway through a made-up day of 480 departures, each ten minutes late.
fn flights(model: &Forecaster, c: &Loops) -> Result<()> {
    let (now, late) = (MORNING + Minutes::hours(8), Minutes(10));
    let mut memory = vec![0; Kiosk::words(model)];
    let (mut kiosk, mut day, mut flights) = (Kiosk::new(model, &mut memory)?, vec![], vec![]);
    for number in 0..480 {
        let at = MORNING + Minutes(2 * i32::from(number));
        let flight = FlightId::new("B6", number, "JFK", "BOS", at).context("a code")?;
        let tail: [u8; 6] = format!("N{:04}\0", number % 150).as_bytes().try_into()?;
        let (arrival, aircraft) = (Some(at + Minutes::HOUR), Tail::new(tail));
        kiosk.push(&Event {
            at: MORNING,
            news: News::Scheduled { flight, arrival, tail: aircraft },
        });
        day.push(Departure { scheduled: at.unix(), left: (at + late).unix(), number, tail });
        flights.push(flight);
    }
    let gone = flights.partition_point(|flight| flight.scheduled_departure + late <= now);
    for &flight in &flights[..gone] {
        kiosk.push(&Event { at: flight.scheduled_departure + late, news: News::OffBlock(flight) });
    }
    kiosk.push(&Event { at: now, news: News::Tick });
    // SAFETY: the day has this many departures, and each tail ends with a zero.
    succeeded(unsafe { (c.tell)(day.as_ptr(), day.len(), now.unix()) })?;

    let first = if model.setup().lead.is_some() { gone } else { gone - CALLS };
    let label = format!("`{}` | a flight, from the state", model.model().structure().kind);
    race(&label, CALLS, |in_c, outputs| {
        if in_c {
            // SAFETY: the flights are among those that C was told, and each has an output.
            return succeeded(unsafe { (c.forecast)(first, CALLS, outputs.as_mut_ptr()) });
        }
        for (flight, output) in flights[first..].iter().zip(outputs) {
            *output = kiosk.flight(flight)?.values()[0];
        }
        Ok(())
    })
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().context("run this with benches/interfaces/run")?;
    // SAFETY: the library is loops.c, whose functions have these types, and it stays loaded.
    let c = unsafe {
        let library = Box::leak(Box::new(Library::new(path)?));
        Loops {
            load: *library.get(b"load")?,
            evaluate: *library.get(b"evaluate")?,
            tell: *library.get(b"tell")?,
            forecast: *library.get(b"forecast")?,
        }
    };
    println!("| Model | Forecast | Rust, ns | C, ns | C / Rust |\n|---|---|---:|---:|---:|");
    for path in arguments {
        let bytes = std::fs::read(path)?;
        let mut words = vec![0u32; bytes.len().div_ceil(4) + 16];
        // On a cache line, as `include_model!` puts it.
        let skip = words.as_ptr().align_offset(64);
        let file = &mut cast_slice_mut(&mut words[skip..])[..bytes.len()];
        file.copy_from_slice(&bytes);
        // SAFETY: C uses the file only until it loads the next.
        succeeded(unsafe { (c.load)(file.as_ptr(), file.len()) })?;
        let model = Forecaster::load(file)?;
        rows(model.model(), &c)?;
        if model.setup().network.is_none() {
            flights(&model, &c)?;
        }
    }
    Ok(())
}
