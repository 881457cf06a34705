//! The checks across rows: code shares, placeholder tails and stray dates.

use super::select_columns;
use crate::{OUR_HEADER, Run, ingest};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

/// Ingests `rows` of our own layout, and asserts that the output reads back unchanged.
#[track_caller]
fn ingest_rows(rows: &str) -> Run {
    let run = ingest("--flights", format!("{OUR_HEADER}\n{rows}"));
    assert_eq!(ingest("--flights", &run.out).rows(), run.rows());
    run
}

/// One flight an hour, `flights_per_day` times on each of `day_count` days.
fn create_flights(first_day: &str, day_count: i32, flights_per_day: i32, status: &str) -> String {
    let days = first_day.parse::<Date>().unwrap().series(1.day()).take(day_count as usize);
    let rows = days.flat_map(|day| {
        (0..flights_per_day)
            .map(move |hour| format!("SK,1,,OSL,BGO,{day}T{hour:02}:00Z,,,,{status}\n"))
    });
    rows.collect()
}

#[test]
fn code_shares_of_a_named_operating_flight_are_one_flight() {
    let slot = "OSL,CPH,2021-02-15T10:00Z";
    for (header, rows) in [
        ("flight,operating_flight", ["LH6001,SK451", "SK451,", "DY932,DY932"]),
        ("flight,operating_flight", ["LH6001,SK451", "UA7001,SK451", "DY932,"]),
        ("flight,operating_carrier,operating_flight_no", ["LH1,SAS,451", "SK451,,", "DY932,,"]),
        ("flight,operating_carrier", ["LH1,SK", "SK451,SK", "DY932,DY"]),
        ("flight", ["\"SK 451, LH 6001\"", "SK451/UA7001", "DY932"]),
    ] {
        let rows = rows.map(|row| format!("{row},{slot}\n")).concat();
        let run = ingest("--flights", format!("{header},origin,dest,scheduled_departure\n{rows}"));
        assert_eq!(select_columns(&run, "carrier,flight"), ["DY,932", "SK,451"], "{rows}");
    }
}

#[test]
fn rows_of_one_aircraft_and_time_are_one_flight() {
    let slot = "OSL,CPH,2021-02-15T10:00Z";
    let outcome = "2021-02-15T10:05Z,2021-02-15T11:10Z,2021-02-15T11:12Z,flown";
    let other_outcome = outcome.replace("10:05", "10:07");
    let run = ingest_rows(&format!(
        "LH,6001,LNAAA,{slot},{outcome}\nSK,451,LNAAA,{slot},,,,scheduled\n\
         AC,9001,LNAAA,{slot},{outcome}\nUA,7001,,{slot},{outcome}\n\
         DY,932,LNBBB,{slot},{outcome}\nDY,934,LNBBB,{slot},{other_outcome}\n"
    ));
    let expected = [
        format!("DY,932,LNBBB,{slot},{outcome}"),
        format!("DY,934,LNBBB,{slot},{other_outcome}"),
        format!("SK,451,LNAAA,{slot},{outcome}"),
    ];
    assert_eq!(run.rows(), expected);
    run.says(&["3 flights from 6 rows", "skipped 3 rows: a code share", "is SK451"]);

    let rows = format!(
        "LH,6001,LNAAA,{slot},2021-02-15T10:30Z,2021-02-15T09:00Z\nSK,451,LNAAA,{slot},,\n"
    );
    let header =
        "carrier,flight,tail,origin,dest,scheduled_departure,estimated_departure,estimated_at";
    let run = ingest("--flights", format!("{header}\n{rows}"));
    assert_eq!(select_columns(&run, "flight,estimated_departure"), ["451,2021-02-15T10:30Z"]);
}

#[test]
fn equal_times_without_a_tail_are_a_code_share_unless_they_are_rare() {
    let times = "OSL,CPH,2021-02-15T10:00Z,2021-02-15T10:05Z,2021-02-15T11:10Z,2021-02-15T11:12Z";
    let pair = format!("LH,6001,,{times},flown\nSK,451,,{times},flown\n");
    assert_eq!(select_columns(&ingest_rows(&pair), "carrier,flight"), ["SK,451"]);
    let history = create_flights("2021-02-01", 30, 10, "flown");
    assert_eq!(ingest_rows(&format!("{history}{pair}")).rows().len(), 302);
}

#[test]
fn a_tail_that_no_one_aircraft_could_fly_is_unknown() {
    let create_row = |number: i64, tail: &str, route: &str, minute: i64| {
        let get_time = |minute: i64| Timestamp::from_second(1_613_347_200 + minute * 60).unwrap();
        let times = [minute, minute, minute + 60, minute + 60].map(|it| get_time(it).to_string());
        format!("SK,{number},{tail},{route},{},flown\n", times.join(","))
    };
    let mut rows = String::new();
    for leg in 0..20 {
        rows += &create_row(1, "LNAAA", ["OSL,BGO", "BGO,OSL"][leg as usize % 2], leg * 100);
        rows += &create_row(2, "B738", ["OSL,TRD", "TRD,OSL"][leg as usize % 2], leg * 20);
        // These do not overlap, but leave no time for the way back.
        rows += &create_row(3, "SPARE", "OSL,SVG", leg * 70);
    }
    // Two swaps were recorded wrongly.
    rows += &(create_row(4, "LNAAA", "OSL,TOS", 210) + &create_row(4, "LNAAA", "OSL,TOS", 810));
    let run = ingest_rows(&rows);
    let mut tails = select_columns(&run, "flight,tail");
    tails.sort_unstable();
    tails.dedup();
    assert_eq!(tails, ["1,LNAAA", "2,", "3,", "4,LNAAA"]);
    run.says(&["kept 40 rows: a tail number was left empty"]);
}

#[test]
fn flights_with_a_stray_year_are_left_out_and_named() {
    let history = create_flights("2021-02-01", 30, 10, "flown");
    let expected = ingest_rows(&history).out;
    for (strays, words) in [
        (create_flights("2012-02-10", 1, 1, "flown"), ["1 row: the date", "at 2012-02-10T00:00Z"]),
        (create_flights("2022-02-10", 1, 2, "scheduled"), ["2 rows: the date", "SK1 OSL-BGO"]),
        (create_flights("2031-02-10", 9, 1, "flown"), ["9 rows: the date", "from 309 rows"]),
        (
            ["1991", "2020", "2071", "2099"]
                .map(|it| create_flights(&format!("{it}-02-10"), 1, 1, "flown"))
                .concat(),
            ["4 rows: the date", "to 2021-03-02T09:00Z"],
        ),
    ] {
        assert_eq!(ingest_rows(&format!("{history}{strays}")).says(&words).out, expected);
    }
}

#[test]
fn separate_periods_and_upcoming_schedules_are_kept() {
    let history = create_flights("2021-02-01", 30, 10, "flown");
    for other in [
        create_flights("2019-07-01", 30, 10, "flown"),
        create_flights("2024-07-01", 1, 10, "flown"),
        create_flights("2021-03-25", 1, 1, "scheduled"),
        create_flights("2021-08-01", 1, 1, "scheduled"),
        create_flights("2026-08-01", 7, 1, "scheduled"),
    ] {
        let rows = format!("{history}{other}");
        assert_eq!(ingest_rows(&rows).rows().len(), rows.lines().count(), "{other}");
    }
}
