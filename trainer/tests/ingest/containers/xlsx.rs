//! Workbooks: serial dates and durations, and merged cells.

use super::{select_columns, zip};
use crate::{Desk, Run, ingest, with_recipe};
use offblock::read;

/// The suffixes that give a number a built-in format, and the format's id.
const FORMATS: [(&str, u8); 5] =
    [("", 0), (" date", 14), (" datetime", 22), (" time", 20), (" elapsed", 46)];
/// 2021-05-04, in the default date system.
const SERIAL: f64 = 44_320.0;

fn format_cell(reference: &str, text: &str) -> String {
    let number = FORMATS.iter().enumerate().find_map(|(style, (suffix, _))| {
        Some((style, text.strip_suffix(suffix)?.parse::<f64>().ok()?))
    });
    match number {
        Some((style, value)) => format!("<c r='{reference}' s='{style}'><v>{value}</v></c>"),
        None if text.is_empty() => String::new(),
        None => format!("<c r='{reference}' t='inlineStr'><is><t>{text}</t></is></c>"),
    }
}

/// A workbook whose sheet has the comma-separated cells of `table`.
fn write_workbook(table: &str, merged_ranges: &[&str], has_1904_epoch: bool) -> Vec<u8> {
    const RELATIONSHIPS: &str =
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind, target| {
        let attributes = format!("Id='a' Type='{RELATIONSHIPS}/{kind}' Target='{target}'");
        format!("<Relationships><Relationship {attributes}/></Relationships>")
    };
    let workbook = format!(
        "<workbook xmlns:r='{RELATIONSHIPS}'><workbookPr date1904='{}'/>\
         <sheets><sheet name='S' sheetId='1' r:id='a'/></sheets></workbook>",
        u8::from(has_1904_epoch)
    );
    let styles = FORMATS.map(|(_, id)| format!("<xf numFmtId='{id}'/>")).concat();
    let styles = format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>");
    let mut sheet = String::from("<worksheet><sheetData>");
    for (row, line) in (1..).zip(table.lines()) {
        let cells = ('A'..).zip(line.split(','));
        let cells = cells.map(|(column, text)| format_cell(&format!("{column}{row}"), text));
        sheet += &format!("<row r='{row}'>{}</row>", String::from_iter(cells));
    }
    sheet += "</sheetData>";
    if !merged_ranges.is_empty() {
        let ranges = merged_ranges.iter().map(|range| format!("<mergeCell ref='{range}'/>"));
        sheet += &format!("<mergeCells>{}</mergeCells>", String::from_iter(ranges));
    }
    sheet += "</worksheet>";
    zip(&[
        ("[Content_Types].xml", b"<Types/>"),
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", workbook.as_bytes()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml").as_bytes()),
        ("xl/styles.xml", styles.as_bytes()),
        ("xl/worksheets/sheet1.xml", sheet.as_bytes()),
    ])
}

/// A workbook with the columns `names`, and a flight numbered from 1 for each of `rows`.
fn write_flights(names: &str, rows: &[String], has_1904_epoch: bool) -> Vec<u8> {
    let rows = (1..).zip(rows).map(|(number, row)| format!("{number},DEN,PHX,{row}\n"));
    let table = format!("flight,origin,dest,{names}\n{}", String::from_iter(rows));
    write_workbook(&table, &[], has_1904_epoch)
}

fn ingest_utc(bytes: Vec<u8>) -> Run {
    ingest("--flight-zone UTC --flights", bytes)
}

#[test]
fn a_serial_gives_its_minute_in_both_date_systems_with_any_format() {
    let minutes = Vec::from_iter((0..1440).step_by(7));
    let expected = minutes.iter().map(|it| format!("2021-05-04T{:02}:{:02}Z", it / 60, it % 60));
    let expected = Vec::from_iter(expected);
    for (has_1904_epoch, serial) in [(false, SERIAL), (true, SERIAL - 1462.0)] {
        for format in ["", " datetime", " date"] {
            // Each is up to 0.4 seconds early, so the first is just before midnight.
            let rows = minutes.iter().map(|&minute| {
                let seconds = f64::from(minute * 60) - 0.004 - f64::from(minute % 5) / 10.0;
                format!("{}{format}", serial + seconds / 86_400.0)
            });
            let rows = Vec::from_iter(rows);
            let run = ingest_utc(write_flights("scheduled_departure", &rows, has_1904_epoch));
            assert_eq!(select_columns(&run, &[5]), expected, "{has_1904_epoch}{format}");
        }
    }
}

#[test]
fn the_1904_epoch_shifts_only_dates() {
    let table = "flight,origin,dest,date,scheduled_departure\n42858,DEN,PHX,42858,1605";
    let run = ingest_utc(write_workbook(table, &[], true));
    assert_eq!(select_columns(&run, &[1, 5]), ["42858,2021-05-04T16:05Z"]);
}

#[test]
fn a_date_without_a_time_is_not_midnight() {
    let run = |cell| ingest_utc(write_flights("scheduled_departure", &[cell], false));
    run(format!("{SERIAL} date")).is_refused(&["2021-05-04"]);
    assert_eq!(select_columns(&run(format!("{SERIAL} datetime")), &[5]), ["2021-05-04T00:00Z"]);
}

#[test]
fn durations_and_times_of_day_are_fractions_of_a_day_with_any_format() {
    let expected = ["04T16:17Z", "04T15:56Z", "04T16:00Z", "05T04:00Z", "05T17:10Z"]
        .map(|it| format!("2021-05-{it}"));
    for format in ["", " time", " elapsed"] {
        let rows = [17.0, -4.0, 0.0, 720.0, 1510.0].map(|delay| {
            format!("{SERIAL} date,{}{format},{}{format}", 16.0 / 24.0, delay / 1440.0)
        });
        let run =
            ingest_utc(write_flights("date,scheduled_departure,departure_delay", &rows, false));
        assert_eq!(select_columns(&run, &[6]), expected, "{format}");
    }
}

#[test]
fn fractional_minutes_and_declared_units_are_not_days() {
    let write_delays = |delays: &[f64]| {
        let rows = Vec::from_iter(delays.iter().map(|it| format!("2021-05-04T16:00Z,{it}")));
        write_flights("scheduled_departure,departure_delay", &rows, false)
    };
    let run = ingest_utc(write_delays(&[0.25, 1.0 / 3.0, 17.0]));
    let expected = ["2021-05-04T16:00Z", "2021-05-04T16:00Z", "2021-05-04T16:17Z"];
    assert_eq!(select_columns(&run, &[6]), expected);
    let recipe = "[data.flights]\nunits = { departure_delay = 'hours' }";
    let run = with_recipe(recipe, "--flights", write_delays(&[17.0 / 60.0]));
    assert_eq!(select_columns(&run, &[6]), ["2021-05-04T16:17Z"]);
}

#[test]
fn a_merged_cell_applies_to_each_of_its_rows() {
    let table = format!(
        "Departures\n\
         date,flight,origin,dest,scheduled_departure,actual_departure,carrier\n\
         {SERIAL} date,1,DEN,PHX,1600,1610,WN\n\
         ,2,,LAS,1700\n\
         ,3,,SLC,1800,1820,hidden\n\
         {SERIAL} date,4,ORD,MSP,1900,1930"
    );
    let bytes = write_workbook(&table, &["G3:G5", "A1:G1", "A3:A5", "C3:C5", "E4:F4"], false);
    assert_eq!(
        select_columns(&ingest_utc(bytes), &[0, 1, 3, 6]),
        [
            "WN,1,DEN,2021-05-04T16:10Z",
            "WN,2,DEN,2021-05-04T17:00Z",
            "WN,3,DEN,2021-05-04T18:20Z",
            ",4,ORD,2021-05-04T19:30Z"
        ]
    );
}

#[test]
fn a_record_that_is_merged_whole_counts_once() {
    let ranges = ["A2:A1048576", "B2:B3", "C2:C3"];
    let desk = Desk::new();
    let path =
        desk.put("a", write_workbook("origin,dest,flights\nDEN,PHX,5\n\n,LAS,2", &ranges, false));
    let routes = read::routes(&path, &Default::default()).unwrap();
    assert_eq!(format!("{routes:?}"), "[(DEN, LAS, 2.0), (DEN, PHX, 5.0)]");
}

#[test]
fn an_unnamed_first_column_of_dates_is_the_time_column() {
    let table = format!(",origin,dest\n{} datetime,DEN,PHX", SERIAL + 0.75);
    let run = ingest_utc(write_workbook(&table, &[], false));
    assert_eq!(select_columns(&run, &[5]), ["2021-05-04T18:00Z"]);
}
