//! Writes forecasts as CSV. Every cell is a code, an instant or a number, so none can become a
//! spreadsheet formula. A number is printed in the fewest digits that give back its bits.

use crate::iso::Iso;
use crate::model_file::evaluate;
use crate::predict::{self, Forecast, Request};
use crate::records::History;
use crate::terminal::log_line;
use crate::totals::{Source, Truth, Windows, is_live, network, unit};
use anyhow::{Result, ensure};
use offblock_airport::{Forecaster, Period};
use std::io::{BufWriter, Write};

fn numbers(out: &mut impl Write, values: &[f32]) -> std::io::Result<()> {
    for (at, &value) in values.iter().enumerate() {
        out.write_all(if at == 0 { b"" } else { b"," })?;
        out.write_all(zmij::Buffer::new().format(value).as_bytes())?;
    }
    Ok(())
}

/// Writes a row for each flight of `request`; with `outcomes`, its real delays follow.
pub fn flights(
    out: impl Write,
    forecaster: &Forecaster,
    history: &History,
    request: &Request,
    outcomes: bool,
) -> Result<()> {
    let (mut out, mut started) = (BufWriter::with_capacity(1 << 16, out), false);
    predict::flights(
        forecaster,
        history,
        request,
        |Forecast { flight, issued_at, values, .. }| {
            if !std::mem::replace(&mut started, true) {
                let names = forecaster.setup().task.outputs().join(",");
                let more =
                    if outcomes { ",actual_departure_delay,actual_arrival_delay" } else { "" };
                writeln!(
                    out,
                    "carrier,flight,origin,dest,scheduled_departure,issued_at,{names}{more}"
                )?;
            }
            let id = flight.id;
            write!(out, "{},", id.carrier)?;
            if id.number != 0 {
                write!(out, "{}", id.number)?;
            }
            write!(
                out,
                ",{},{},{},{},",
                id.origin,
                id.dest,
                Iso::new(id.scheduled_departure),
                Iso::new(issued_at)
            )?;
            numbers(&mut out, values)?;
            for delay in [flight.scored_departure_delay(), flight.scored_arrival_delay()]
                .into_iter()
                .filter(|_| outcomes)
            {
                out.write_all(b",")?;
                delay.map_or(Ok(()), |delay| write!(out, "{}", delay.0))?;
            }
            Ok(out.write_all(b"\n")?)
        },
    )?;
    let home = forecaster.setup().feed.home.map_or(String::new(), |home| format!(" from {home}"));
    ensure!(
        started,
        "the data holds no departure{home} to forecast: check the files, --from and --lead"
    );
    Ok(out.flush()?)
}

/// Writes a row for each airport, period and step ahead, from the local day `from` on; with
/// `outcomes`, the real total follows.
pub fn totals(
    out: impl Write,
    forecaster: &Forecaster,
    source: Source,
    from: Option<i32>,
    outcomes: bool,
) -> Result<()> {
    let (setup, steps) = (forecaster.setup(), forecaster.setup().task.outputs().len());
    let (windows, truth, network) =
        (Windows::ready(setup, source)?, Truth::for_model(setup, source)?, network(setup)?);
    let forecasts = evaluate(forecaster.model(), &windows.rows)?;
    let (mut out, mut started) = (BufWriter::with_capacity(1 << 16, out), false);
    let needs_schedule = is_live(&network);
    let mut gap_count = 0;
    for (&first, forecasts) in
        windows.firsts.iter().zip(forecasts.chunks(forecaster.model().outputs()))
    {
        for (at, &forecast) in forecasts.iter().enumerate() {
            let (airport, number) = (truth.airports[at / steps], first + (at % steps) as i32);
            let wanted = from.is_none_or(|from| {
                source.day(network.period, number, airport, setup.zones) >= from
            });
            if !wanted || setup.feed.home.is_some_and(|home| home != airport) {
                continue;
            }
            if !std::mem::replace(&mut started, true) {
                writeln!(
                    out,
                    "airport,period,steps_ahead,forecast{}",
                    if outcomes { ",actual" } else { "" }
                )?;
            }
            let start = Iso::new(network.period.start(number));
            let period = if network.period == Period::Day { start.date() } else { start.as_str() };
            write!(out, "{airport},{period},{},", at % steps + 1)?;
            // In a gap the model sees an empty schedule, and would forecast no delays.
            let is_gap = needs_schedule && truth.is_gap(number, at / steps);
            let forecast =
                if is_gap { network.usual(at / steps, number, setup.zones) } else { forecast };
            gap_count += usize::from(is_gap);
            numbers(&mut out, &[network.bound(forecast)])?;
            if outcomes {
                out.write_all(b",")?;
                numbers(
                    &mut out,
                    Some(truth.get(number, at / steps)).filter(|total| !total.is_nan()).as_slice(),
                )?;
            }
            out.write_all(b"\n")?;
        }
    }
    let last_period = windows.firsts.last().map_or(0, |first| first + steps as i32 - 1);
    ensure!(
        started,
        "the data ends before --from: the last of the {} that its outcomes allow this model to \
         forecast starts at {}",
        unit(network.period),
        Iso::new(network.period.start(last_period))
    );
    if gap_count > 0 {
        log_line!(
            "{gap_count} airport-hours are missing from the flight records: their forecast is the \
             airport's usual total"
        );
    }
    Ok(out.flush()?)
}

/// Writes rows of `width` outputs under the header `y0,y1,...`.
pub fn rows(out: impl Write, outputs: &[f32], width: usize) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    writeln!(out, "{}", Vec::from_iter((0..width).map(|at| format!("y{at}"))).join(","))?;
    for row in outputs.chunks(width) {
        numbers(&mut out, row)?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}
