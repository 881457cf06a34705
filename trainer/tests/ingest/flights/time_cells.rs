//! Forms of time cells, and times that contradict the rest of their row.

use super::select_columns;
use crate::{Desk, Run, ingest, with_recipe};

const TIME_COLUMNS: &str = "scheduled_departure,actual_departure,scheduled_arrival,actual_arrival";
const CLOCK_HEADER: &str = "FL_DATE,ORIGIN,DEST,CRS_DEP_TIME,DEP_TIME,CRS_ARR_TIME,ARR_TIME";

/// Each flight's four times as `DDTHH:MM` in UTC.
#[track_caller]
fn format_times(run: &Run) -> Vec<String> {
    let shorten = |row: &String| {
        row.split(',').map(|time| time.get(8..16).unwrap_or("-")).collect::<Vec<_>>().join(" ")
    };
    select_columns(run, TIME_COLUMNS).iter().map(shorten).collect()
}

/// Asserts the times that `rows` give, in their order and in reverse.
#[track_caller]
fn assert_times(header: &str, rows: &[impl AsRef<str>], expected: &[&str]) {
    let mut rows: Vec<_> = rows.iter().map(AsRef::as_ref).collect();
    for _ in 0..2 {
        let table = format!("{header}\n{}\n", rows.join("\n"));
        assert_eq!(format_times(&ingest("--flights", &table)), expected, "{table}");
        rows.reverse();
    }
}

#[test]
fn every_form_of_clock_time_gives_the_same_instants() {
    // Oslo is at UTC+1 in February.
    let clocks = [[(16, 0), (16, 0), (17, 0), (17, 30)], [(23, 45), (0, 10), (0, 40), (1, 5)]];
    let expected = ["15T15:00 15T15:00 15T16:00 15T16:30", "15T22:45 15T23:10 15T23:40 16T00:05"];
    let formats: [fn(u32, u32) -> String; 13] = [
        |hour, minute| format!("{hour}.{minute:02}"),
        |hour, minute| format!("{}", f64::from(hour * 100 + minute) / 100.0),
        |hour, minute| format!("{}.00", hour * 100 + minute),
        |hour, minute| format!("{hour}h{minute:02}"),
        |hour, minute| format!("{}.{minute:02} {}M", hour % 12, if hour < 12 { 'A' } else { 'P' }),
        |hour, minute| format!("1899-12-30 {hour:02}:{minute:02}:00"),
        |hour, minute| format!("1899-12-31T{hour:02}:{minute:02}:00Z"),
        |hour, minute| format!("1/1/1900 {hour}:{minute:02}"),
        |hour, minute| format!("1970-01-01 {hour:02}:{minute:02}"),
        // A parser that is given only a time supplies the current date.
        |hour, minute| format!("2025-06-20 {hour:02}:{minute:02}"),
        // The flight's date is copied onto the times of the next day too.
        |hour, minute| format!("2021-02-15 {hour:02}:{minute:02}"),
        |hour, minute| format!("15.2.2021 klo {hour}.{minute:02}"),
        |hour, minute| format!("2021-02-15T{hour:02}:{minute:02}+01:00"),
    ];
    for format in formats {
        let rows = clocks.map(|times| {
            format!(
                "2021-02-15,OSL,BGO,{}",
                times.map(|(hour, minute)| format(hour, minute)).join(",")
            )
        });
        assert_times(CLOCK_HEADER, &rows, &expected);
    }
}

#[test]
fn a_day_offset_counts_from_the_departure_date() {
    for offset in ["+2", " +2", " (+2)", "+2d", " +2 days", "⁺²"] {
        let rows = [format!("2022-01-10,SFO,SIN,22:00,00:20+1,07:30{offset},09:00{offset}")];
        assert_times(CLOCK_HEADER, &rows, &["11T06:00 11T08:20 11T23:30 12T01:00"]);
    }
    // A day late, which the clock times alone do not show; and eastward across the date line.
    let rows = ["2022-01-10,AKL,HNL,1000,1030+1,2000-1,2020"];
    assert_times(CLOCK_HEADER, &rows, &["09T21:00 10T21:30 10T06:00 11T06:20"]);
}

#[test]
fn a_delay_corrects_a_copied_date() {
    let header = format!("{CLOCK_HEADER},DEP_DELAY,ARR_DELAY");
    let rows = [
        "2021-02-15,OSL,BGO,2021-02-15 00:05,2021-02-15 23:58,2021-02-15 01:00,2021-02-15 00:50,-7,-10",
        "2021-02-15,OSL,BGO,2021-02-15 08:00,2021-02-15 09:00,2021-02-15 09:00,2021-02-15 10:00,1500,1500",
        // These delays were computed from the wrong timestamps.
        "2021-02-15,OSL,BGO,2021-02-15 22:00,2021-02-15 00:30,2021-02-15 23:00,2021-02-15 01:30,-1290,-1290",
    ];
    let expected = [
        "14T23:05 14T22:58 15T00:00 14T23:50",
        "15T07:00 16T08:00 15T08:00 16T09:00",
        "15T21:00 15T23:30 15T22:00 16T00:30",
    ];
    assert_times(&header, &rows, &expected);
}

#[test]
fn real_dates_are_kept_however_early_the_flight() {
    let rows = [
        "2021-02-15,OSL,BGO,2021-02-15 20:00,2021-02-15 05:00,,",
        "2021-02-15,OSL,BGO,2021-02-15 23:00,2021-02-16 00:30,,",
    ];
    assert_times(CLOCK_HEADER, &rows, &["15T19:00 15T04:00 - -", "15T22:00 15T23:30 - -"]);
}

#[test]
fn a_bare_date_is_midnight_only_among_timestamps() {
    let rows = [
        "x,OSL,BGO,2021-02-15 23:00,2021-02-16,2021-02-16,2021-02-16 01:00",
        "x,OSL,BGO,2021-02-16,2021-02-16 00:04,2021-02-16 01:00,2021-02-16 01:02",
    ];
    let expected = ["15T22:00 15T23:00 15T23:00 16T00:00", "15T23:00 15T23:04 16T00:00 16T00:02"];
    assert_times(CLOCK_HEADER, &rows, &expected);
    ingest("--flights", format!("{CLOCK_HEADER}\nx,OSL,BGO,2021-02-15,,2021-02-15 09:00,\n"))
        .is_refused(&["CRS_DEP_TIME is `2021-02-15`"]);
}

#[test]
fn a_date_stored_as_an_instant_is_the_local_date() {
    for (date, origin, expected) in [
        ("2021-02-15T08:00:00Z", "SEA", "15T18:00"),
        ("2021-02-15T05:00:00Z", "SEA", "15T18:00"),
        ("2021-02-14T23:00:00Z", "SEA", "15T18:00"),
        ("2021-02-15T00:00:00+13:00", "SEA", "15T18:00"),
        ("2021-02-14T18:30:00Z", "DEL", "15T04:30"),
        ("2021-02-14T11:00:00Z", "AKL", "14T21:00"),
        ("2021-02-15T11:00:00Z", "PPG", "15T21:00"),
    ] {
        let rows = [format!("{date},{origin},LAX,1000,,,")];
        assert_times(CLOCK_HEADER, &rows, &[&format!("{expected} - - -")]);
    }
}

#[test]
fn zero_is_midnight_only_where_its_row_agrees() {
    let header = format!("{CLOCK_HEADER},DEP_DELAY,ARR_DELAY,CRS_ELAPSED_TIME,CANCELLED");
    for (cells, expected) in [
        ("900,905,0,1003,5,3,60,0", "15T09:00 15T09:05 15T10:00 15T10:03"),
        ("900,905,0,1003,5,3,,0", "15T09:00 15T09:05 15T10:00 15T10:03"),
        ("900,905,0,1003,,,,0", "15T09:00 15T09:05 - 15T10:03"),
        ("900,905,1000,0,5,,,0", "15T09:00 15T09:05 15T10:00 -"),
        ("900,0,1000,0,0,0,,1", "15T09:00 - 15T10:00 -"),
        ("2300,2305,0,3,5,3,,0", "15T23:00 15T23:05 16T00:00 16T00:03"),
        ("2300,0,2355,55,,,,0", "15T23:00 16T00:00 15T23:55 16T00:55"),
        ("0,0,100,100,0,0,60,0", "15T00:00 15T00:00 15T01:00 15T01:00"),
    ] {
        assert_times(&header, &[format!("2021-02-15,LHR,EDI,{cells}")], &[expected]);
    }
    // The first row shows what the zero of the cancelled flight means.
    let rows = ["2021-02-15,LHR,EDI,900,905,0,1003,5,3,,0", "2021-02-15,LHR,EDI,1100,,0,,,,,1"];
    assert_times(&header, &rows, &["15T09:00 15T09:05 15T10:00 15T10:03", "15T11:00 - - -"]);
    let header = "origin,dest,scheduled_departure,actual_departure";
    assert_times(header, &["LHR,EDI,1613430000,0"], &["15T23:00 - - -"]);
}

#[test]
fn a_delay_that_contradicts_the_times_is_not_used() {
    let header = format!("{CLOCK_HEADER},DEP_DELAY,ARR_DELAY");
    for (cells, expected) in [
        // In seconds, floored at zero, without a sign, and subtracted across midnight.
        ("900,912,1000,1020,720,1200", "15T09:00 15T09:12 15T10:00 15T10:20"),
        ("900,855,1000,950,0,0", "15T09:00 15T08:55 15T10:00 15T09:50"),
        ("900,830,1000,930,30,30", "15T09:00 15T08:30 15T10:00 15T09:30"),
        ("2250,10,2350,110,-1360,-1360", "15T22:50 16T00:10 15T23:50 16T01:10"),
    ] {
        let run = ingest("--flights", format!("{header}\n2021-02-15,LHR,EDI,{cells}\n"));
        assert_eq!(format_times(run.says(&["a delay that contradicts"])), [expected], "{cells}");
    }
    // The clocks go back during this delay.
    let rows = ["2021-10-31,LHR,EDI,30,230,,,180,"];
    assert_times(&header, &rows, &["30T23:30 31T02:30 - -"]);
}

#[test]
fn a_given_zone_overrides_only_an_offset_of_zero() {
    let create_table =
        |suffix| format!("origin,dest,scheduled_departure\nNRT,ITM,2023-04-20T18:00{suffix}\n");
    let read_departure = |recipe, arguments, suffix| {
        format_times(&with_recipe(recipe, arguments, create_table(suffix)))[0][..8].to_owned()
    };
    let local = "--flight-zone local --flights";
    assert_eq!(read_departure("", local, ":00+00:00"), "20T09:00");
    assert_eq!(read_departure("", "--flights", ":00+00:00"), "20T18:00");
    assert_eq!(read_departure("", local, ":00+02:00"), "20T16:00");
    assert_eq!(read_departure("", local, "Z"), "20T18:00");
    assert_eq!(read_departure("", "--flight-zone UTC --flights", ":00Z"), "20T18:00");
    ingest(local, create_table(":00Z")).is_refused(&["--flight-zone", "time_format"]);
    let recipe = "[data.flights]\ntime_format = \"%Y-%m-%dT%H:%M:%SZ\"";
    assert_eq!(read_departure(recipe, local, ":00Z"), "20T09:00");

    // Beside times without an offset, +00:00 means UTC.
    let mixed = create_table(":00+00:00") + "NRT,CTS,2023-04-20 18:00\n";
    assert_eq!(format_times(&ingest(local, mixed)), ["20T09:00 - - -", "20T18:00 - - -"]);
    let desk = Desk::new();
    desk.put("a.csv", create_table(":00+00:00"));
    desk.put("b.csv", create_table(""));
    desk.ingest(&format!("{local} a.csv b.csv")).is_refused(&["ambiguous", "--flight-zone"]);
}

#[test]
fn a_table_of_arrivals_alone_is_refused() {
    ingest("--flights", "origin,dest,scheduled_arrival\nOSL,BGO,2021-02-15T10:00Z\n")
        .is_refused(&["arrivals alone", "scheduled_departure"]);
    ingest(
        "--flights",
        "date,origin,dest,scheduled_departure,status\n2021-02-15,OSL,BGO,10:00,At gate 10:04\n",
    )
    .is_refused(&["arrivals board"]);
}
