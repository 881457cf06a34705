//! METAR text: headings, trends, remarks, corrections, forecasts and months.

use super::select_columns;
use crate::{Desk, Run, ingest};
use offblock::airports::Airports;
use offblock::read;
use offblock_airport::Time;

/// Ingests `text` as raw reports of March 2022.
fn ingest_raw(text: &str) -> Run {
    ingest("--month 2022-03 --weather", text)
}

/// Ingests one report for each of `bodies`, and returns the cells of `columns` in the same order.
fn decode_bodies<'a>(bodies: impl Iterator<Item = &'a str>, columns: &str) -> Vec<String> {
    let lines = bodies.enumerate().map(|(index, body)| format!("KDEN 1012{index:02}Z {body}\n"));
    select_columns(&ingest_raw(&String::from_iter(lines)), columns)
}

#[track_caller]
fn assert_decoded(cases: &[(&str, &str)], columns: &str) {
    let actual = decode_bodies(cases.iter().map(|case| case.0), columns);
    assert_eq!(actual.len(), cases.len());
    for ((body, expected), actual) in cases.iter().zip(actual) {
        assert_eq!(actual, *expected, "{body}");
    }
}

#[test]
fn trends_and_remarks_do_not_change_the_observation() {
    let change = "31028G44KT 0600 +TSSN OVC003";
    let indicators = "TEMPO|TEMP0|BECMG TL1300|BCMG|FM1245|AT1300|PROB30|INTER 1230/1430|WHT|\
        BLU+BLU|YLO2|BLACKGRN|RMK|RMKS|RERA|";
    let mut bodies = Vec::new();
    for indicator in indicators.split('|') {
        bodies.push(format!("12007KT 8000 BKN025 06/02 Q1017 {indicator} {change}"));
        bodies.push(format!("12007KT 8000 BKN025 06/02 Q//// {indicator} {change}"));
        bodies.push(format!("12007KT 8000 BKN025 06/02 {indicator} {change}"));
    }
    for indicator in ["TEMP0", "FM1245", "AMB"] {
        bodies.push(format!("12007KT 8000 BKN025 {indicator} {change}"));
    }
    let cases = Vec::from_iter(bodies.iter().map(|body| (body.as_str(), "120,7,,8000,2500,")));
    assert_decoded(&cases, "wind_from_deg,wind_kt,gust_kt,visibility_m,ceiling_ft,phenomena");
}

#[test]
fn misplaced_groups_and_remarks_without_a_keyword_are_read() {
    let cases = [
        ("12007KT 8000 06/02 -RA BKN025 Q1017", "6,1017,2500,RA"),
        ("12007KT 8000 BKN025 Q1017 06/02", "6,1017,2500,"),
        ("12007KT 8000 BKN025 06/02 NOSIG QNH998", "6,998,2500,"),
        ("12007KT 8000 BKN025 06/02 Q1017 88/////", "6,1017,2500,"),
        ("12007KT 7SM BKN025 06/02 A3003 SN DSNT W SLP168 T00610022", "6.1,1016.8,2500,"),
    ];
    assert_decoded(&cases, "temperature_c,pressure_hpa,ceiling_ft,phenomena");
}

#[test]
fn visibility_has_optional_letters() {
    let cases = [
        ("12007KT 2400M", "2400"),
        ("12007KT 800M", "800"),
        ("12007KT P7000", "7000"),
        ("12007KT M0050", "50"),
        ("12007KT 9999M", "10000"),
        ("12007KT P10KM", "10000"),
        ("12007KT 1 1/4SM", "2012"),
        ("12007KT 3/0SM", ""),
    ];
    assert_decoded(&cases, "visibility_m");
}

#[test]
fn old_code_for_ice_pellets_is_read() {
    assert_decoded(
        &[("3SM +PE", "SN"), ("3SM -FZDZPE", "FZ RA SN"), ("3SM SHPE", "SN")],
        "phenomena",
    );
}

#[test]
fn automated_station_omits_the_precipitation_of_a_dry_hour() {
    let cases = [
        ("9SM CLR 06/02 A3003 RMK AO2 SLP168", "0"),
        ("9SM CLR 06/02 A3003 RMK A02 PRESRR", "0"),
        ("9SM -RA 06/02 A3003 RMK AO2 P0020", "5.08"),
        ("9SM CLR 06/02 A3003 RMK AO2 PNO", ""),
        ("9SM CLR 06/02 A3003 RMK AO2 P////", ""),
        ("9SM -RA 06/02 A3003 RMK AO2", ""),
        ("9SM CLR 06/02 A3003 RMK AO2 RAB05E20", ""),
        ("9SM CLR 06/02 A3003 RMK SLP168", ""),
        ("9999 NSC 06/02 Q1017", ""),
    ];
    assert_decoded(&cases, "precipitation_mm");
}

#[test]
fn correction_replaces_the_original_in_any_order() {
    let original = "LFPG 101200Z 12007G30KT 8000 BKN025 26/02 Q1017=";
    let body = "12007KT 8000 06/02=";
    for correction in [
        format!("METAR COR LFPG 101200Z {body}"),
        format!("COR LFPG 101200Z {body}"),
        format!("LFPG COR 101200Z {body}"),
        format!("LFPG 101200Z AUTO COR {body}"),
        format!("LFPG 101200Z CCB {body}\nLFPG 101200Z CCA 12007KT 8000 BKN025 16/02="),
        format!("LFPG 101200Z COR 12007KT 8000 BKN025 16/02=\nLFPG 101200Z COR {body}"),
        format!("SAFR31 LFPW 101200 CCA\nMETAR\nLFPG 101200Z {body}\nSAFR31 LFPW 101200"),
    ] {
        for text in [format!("{original}\n{correction}"), format!("{correction}\n{original}")] {
            assert_eq!(
                select_columns(&ingest_raw(&text), "temperature_c,gust_kt"),
                ["6,"],
                "{text}"
            );
        }
    }
    let desk = Desk::new();
    desk.put("original", original);
    desk.put("correction", format!("time,metar\n2022-03-10T12:00Z,LFPG 101200Z COR {body}"));
    let run = desk.ingest("--month 2022-03 --weather correction original");
    assert_eq!(select_columns(&run, "temperature_c,gust_kt"), ["6,"]);
}

#[test]
fn forecast_is_not_an_observation() {
    let report = "LFPG 101030Z 12007KT 8000 06/02 Q1017";
    let body = "31028G44KT 0600 SN OVC003";
    for forecast in [
        format!("TAF LFPG 101100Z 1012/1118 {body}\n  BECMG 1014/1016 9999 NSW="),
        format!("TAF AMD LFPG 101100Z 1012/1118 {body}\nFM101800 20005KT P6SM"),
        format!("LFPG 101100Z 1012/1118 {body}"),
        format!("LFPG 101100Z 101218 {body}"),
        format!("TAF LFPG 1012/1118 {body}"),
        format!("TAF\nLFPG 101100Z 1012/1118 {body}"),
        format!("FTFR31 LFPW 101100\nTAF\nLFPG 101218 {body}="),
    ] {
        for text in [format!("{report}\n{forecast}"), format!("{forecast}\n{report}")] {
            let run = ingest_raw(&text);
            let actual = select_columns(run.says(&["a forecast"]), "observed_at,wind_kt,phenomena");
            assert_eq!(actual, ["2022-03-10T10:30Z,7,"], "{text}");
        }
    }
    let forecast = format!("TAF LFPG 101100Z 1012/1118 {body}");
    let table = format!("time,metar\n2022-03-10T10:30Z,{report}\n2022-03-10T11:00Z,{forecast}");
    assert_eq!(select_columns(&ingest("--weather", table), "wind_kt"), ["7"]);
    let now = Time(1_646_910_000 / 60);
    let error = read::metar(&forecast, now, &Airports::builtin()).unwrap_err();
    assert!(error.to_string().contains("a forecast"), "{error}");
}

#[test]
fn nil_is_not_an_observation() {
    let report = "LFPG 101030Z 12007KT 8000 06/02 Q1017";
    for nil in ["METAR LFPG 101100Z NIL=", "LFPG 101100 NIL", "LFPG NIL=", "NIL"] {
        let table = format!("station,time,metar\nLFPG,2022-03-10T10:30Z,{report}\n");
        let table = table + &format!("LFPG,2022-03-10T11:00Z,{nil}\n").repeat(3);
        assert_eq!(select_columns(&ingest("--weather", table), "wind_kt"), ["7"], "{nil}");
        let text = format!("{report}\n{}", format!("{nil}\n").repeat(3));
        assert_eq!(select_columns(&ingest_raw(&text), "wind_kt"), ["7"], "{nil}");
    }
}

#[test]
fn irregular_headings_are_read() {
    let expected = ["CDG,2022-03-10T10:30Z,7,2500"];
    let columns = "airport,observed_at,wind_kt,ceiling_ft";
    let body = "12007KT 8000 BKN025 06/02 Q1017";
    for heading in ["LFPG 101030", "LFPG 101030 Z", "LFPG AUTO 101030Z", "LFPG METAR RTD 101030"] {
        assert_eq!(select_columns(&ingest_raw(&format!("{heading} {body}")), columns), expected);
    }
    // A table has the station and the time in its own columns.
    for heading in ["LFPG 1030Z", "LFPG 1O1030Z", "LFPG", "CDG 101030Z", ""] {
        let table = format!("station,time,metar\nLFPG,2022-03-10T10:30Z,{heading} {body}");
        assert_eq!(select_columns(&ingest("--weather", table), columns), expected, "{heading}");
    }
}

#[test]
fn reports_are_separated_without_a_terminator() {
    let first = "KDEN 101053Z 12007KT 9SM 06/02 A3003 RMK AO2 NEXT 101500Z T00610022 $";
    let second = "KDEN 101153Z 14009KT 9SM 08/02 A3001 RMK AO2 T00830022";
    let expected = ["2022-03-10T10:53Z,6.1,7", "2022-03-10T11:53Z,8.3,9"];
    for text in [
        format!("{first} {second}"),
        format!("{second} METAR {first}"),
        format!("{first} {second}").replace(" NEXT", "\n  NEXT").replace(" T0061", "\n  T0061"),
        format!("{first}\nKDEN 1O1120Z 13008KT 9SM 07/02 A3002 RMK AO2 T00720022\n{second}"),
        format!("time,metar\n2022-03-10T10:53Z,{first} {second}"),
        format!("time,metar\n2022-03-10T10:53Z,{second}={first}"),
    ] {
        let actual = select_columns(&ingest_raw(&text), "observed_at,temperature_c,wind_kt");
        assert_eq!(actual, expected, "{text}");
    }
}

#[test]
fn sequence_of_reports_crosses_month_boundaries() {
    // Each entry is a station, and the month, day and time that the report must be given.
    for (start, entries) in [
        ("2022/03/30 12:00", "DEN 03301200,DEN 04010000,DEN 03312300,DEN 04031200,DEN 04201200"),
        ("2022/03/30 12:00", "DEN 03301200,DEN 04041200,SLC 04041300,SLC 04061200"),
        ("2022/04/01 01:00", "DEN 04010000,DEN 03312300,DEN 03311200,DEN 03291200"),
        ("2022/03/01 00:00", "DEN 03010100,DEN 03151200,DEN 03312300,SLC 03010100"),
        ("", "DEN 03312200,DEN 04010000,DEN 03312300,SLC 04010100,DEN 04050000"),
        ("", "DEN 03010100,DEN 03161200,DEN 03312300,SLC 03010100,SLC 03281200"),
        ("", "DEN 03010000,DEN 03282300,DEN 03271200"),
        ("", "DEN 03021200,DEN 03291200,DEN 03031200"),
        ("", "DEN 03312300,DEN 03241200,DEN 03161200,DEN 03081200,DEN 03010000"),
        // The second day is mistyped.
        ("", "DEN 03312300,DEN 03161200,DEN 04010000"),
    ] {
        let entries = Vec::from_iter(entries.split(',').map(|it| it.split_once(' ').unwrap()));
        let lines = entries.iter().map(|(id, time)| format!("K{id} {}Z 12007KT\n", &time[2..]));
        let run = ingest_raw(&format!("{start}\n{}", String::from_iter(lines)));
        let mut expected = Vec::from_iter(entries.iter().map(|(id, time)| {
            format!("2022-{}-{}T{}:{}Z,{id}", &time[..2], &time[2..4], &time[4..6], &time[6..])
        }));
        expected.sort();
        assert_eq!(select_columns(&run, "observed_at,airport"), expected);
    }
    ingest_raw("2022/03/10 12:00\nKDEN 201200Z 12007KT")
        .is_refused(&["not that of its time stamp"]);
}
