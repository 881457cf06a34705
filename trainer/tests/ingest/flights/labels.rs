//! Statuses, airports and tail numbers, as boards and reports write them.

use super::select_columns;
use crate::ingest;

#[test]
fn status_words_give_the_status_and_the_actual_time() {
    let cases = [
        ("Dep 23:41", "2022-03-04T23:41Z,,flown"),
        ("DEPARTED 00:15", "2022-03-05T00:15Z,,flown"),
        ("Dep 00:00", "2022-03-05T00:00Z,,flown"),
        ("Dep 23:50 (05/03/2022)", "2022-03-05T23:50Z,,flown"),
        ("Dep 23:50 (03/05/2022)", "2022-03-05T23:50Z,,flown"),
        ("Departed at 11:55 PM", "2022-03-04T23:55Z,,flown"),
        ("Delayed - departed 23:59+1", "2022-03-05T23:59Z,,flown"),
        ("Landed 01:02", ",2022-03-05T01:02Z,flown"),
        ("At gate 01:05", ",2022-03-05T01:05Z,flown"),
        ("Departed 10 min late", ",,flown"),
        ("en-route", ",,flown"),
        ("InAir", ",,flown"),
        ("Est at 23:55", ",,scheduled"),
        ("Estimated dep 23:55", ",,scheduled"),
        ("Delayed to 00:30", ",,scheduled"),
        ("Dep delayed", ",,scheduled"),
        ("Gate closed 23:20", ",,scheduled"),
        ("At gate", ",,scheduled"),
        ("LAST CALL", ",,scheduled"),
        ("Not departed", ",,scheduled"),
        ("Cancelled: no crew", ",,cancelled"),
        ("Flight canceled", ",,cancelled"),
        ("Diverted to GLA", ",,diverted"),
    ];
    let rows = cases.iter().enumerate().map(|(index, (status, _))| {
        format!("2022-03-04,BA{},LHR,EDI,23:30,00:50,{status}\n", index + 1)
    });
    let rows: String = rows.collect();
    for name in ["status", "Flight Status"] {
        let header =
            format!("date,flight,origin,dest,scheduled_departure,scheduled_arrival,{name}");
        let run =
            ingest("--flights", format!("{header}\n{rows}2022-03-04,BA99,LHR,EDI,9:00,,Other\n"));
        run.says(&["skipped 1 row: the status is not understood", "`Other`"]);
        let actual = select_columns(&run, "actual_departure,actual_arrival,status");
        assert_eq!(actual, cases.map(|(_, expected)| expected));
    }
}

#[test]
fn an_airport_is_found_in_a_label_or_by_a_former_code() {
    let cases = [
        ("Goa (GOI)", "GOI,2020-01-15T04:30Z"),
        ("goa (goi)", "GOI,2020-01-15T04:30Z"),
        ("GOI (Goa)", "GOI,2020-01-15T04:30Z"),
        ("GOI - Goa", "GOI,2020-01-15T04:30Z"),
        ("Berlin (Tegel) [TXL/EDDT]", "TXL,2020-01-15T09:00Z"),
        ("Oslo (ENGM)", "OSL,2020-01-15T09:00Z"),
        ("OSL.", "OSL,2020-01-15T09:00Z"),
        ("SXF", "SXF,2020-01-15T09:00Z"),
        ("FRU", "FRU,2020-01-15T04:00Z"),
        ("KPBI", "PBI,2020-01-15T15:00Z"),
        ("DJT", "DJT,2020-01-15T15:00Z"),
    ];
    let create_table =
        |origin| format!("date,origin,dest,scheduled_departure\n2020-01-15,{origin},LHR,10:00\n");
    for (origin, expected) in cases {
        let run = ingest("--flights", create_table(origin));
        assert_eq!(select_columns(&run, "origin,scheduled_departure"), [expected], "{origin}");
    }
    ingest("--flights", create_table("Washington (DC)")).is_refused(&["airport is not known"]);
}

#[test]
fn the_detailed_statistics_of_bts_take_their_origin_from_a_title() {
    let table = "Detailed Statistics Departures\n\
        Origin Airport: Boise, ID: Boise Air Terminal (BOI)\n\n\
        Carrier Code,Date (MM/DD/YYYY),Flight Number,Tail Number,Destination Airport,\
        Scheduled departure time,Actual departure time,Scheduled elapsed time (Minutes),\
        Actual elapsed time (Minutes),Departure delay (Minutes)\n\
        AS,02/03/2020,0011,N1ZZ,SEA,00:10,00:00,90,0,0\n\
        AS,02/03/2020,0012,N2ZZ,SEA,08:00,08:10,90,0,10\n\
        AS,02/03/2020,0013,N3ZZ,SEA,23:50,00:00,90,85,10\n";
    let expected = [
        "AS,11,N1ZZ,BOI,SEA,2020-02-03T07:10Z,,2020-02-03T08:40Z,,cancelled",
        "AS,12,N2ZZ,BOI,SEA,2020-02-03T15:00Z,2020-02-03T15:10Z,2020-02-03T16:30Z,,diverted",
        "AS,13,N3ZZ,BOI,SEA,2020-02-04T06:50Z,2020-02-04T07:00Z,2020-02-04T08:20Z,2020-02-04T08:25Z,flown",
    ];
    assert_eq!(ingest("--flights", table).rows(), expected);
    ingest("--flights", format!("{table}{}", table.replace("BOI", "GEG")))
        .is_refused(&["separate files"]);
}

#[test]
fn a_tail_with_an_accent_or_a_stray_symbol_is_unknown() {
    let cases = [
        ("SÉ-ABC", ""),
        ("SE\u{301}-ABC", ""),
        ("N21¤°", ""),
        ("tba", ""),
        ("SE\u{2011}ABC\u{200e}", "SEABC"),
    ];
    for (tail, expected) in cases {
        let table =
            format!("tail,origin,dest,scheduled_departure\n{tail},ARN,GOT,2020-01-15T10:00Z\n");
        assert_eq!(select_columns(&ingest("--flights", table), "tail"), [expected], "{tail}");
    }
}
