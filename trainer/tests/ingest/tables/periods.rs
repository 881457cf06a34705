//! The period that each timestamp of a series belongs to.

use crate::Desk;
use offblock::iso::Iso;
use offblock::read::{self, Options};

/// Reads `rows` under a header, and describes the series as its start, step and values.
fn describe_series(rows: &str, zone: Option<&str>) -> String {
    let mut options = Options::default();
    options.series.zone = zone.map(String::from);
    let table = format!("time,airport,count\n{}", rows.replace('|', "\n"));
    let series = read::series(&Desk::new().put("table", table), &options).unwrap();
    format!("{} {} {:?}", Iso::new(series.start), series.step.0, series.values)
}

#[test]
fn daily_series_keeps_its_written_dates() {
    let suffixes = "|T00:00Z|T12:00Z|T18:00Z| 12:00| 23:59:59|T00:00+13:00|T00:00+1400|T00:00-12|\
        T00:00+05:30|T23:00-08:00|T12:00:00+00:00|T00:00+13:00[Pacific/Tongatapu]";
    for suffix in suffixes.split('|') {
        let rows = format!("2021-07-05{suffix},DEN,1|2021-07-06{suffix},DEN,2");
        assert_eq!(describe_series(&rows, None), "2021-07-05T00:00Z 1440 [1.0, 2.0]", "{suffix}");
    }
}

#[test]
fn daily_series_of_local_midnights_has_local_dates() {
    // New Zealand's clocks went back from +13:00 to +12:00 on 4 April 2021.
    for (rows, zone) in [
        ("2021-04-04T00:00+13:00,AKL,1|2021-04-05T00:00+12:00,AKL,2", None),
        ("2021-04-03T11:00Z,AKL,1|2021-04-04T12:00Z,AKL,2", None),
        ("1617447600,AKL,1|1617537600,AKL,2", None),
        ("2021-04-04 00:00,AKL,1|2021-04-05 00:00,AKL,2", Some("local")),
        ("2021-04-03T22:00Z,DEN,1|2021-04-04T22:00Z,DEN,2", Some("Europe/Oslo")),
        ("2021-04-04T06:02Z,DEN,1|2021-04-05T06:41Z,DEN,2", None),
    ] {
        assert_eq!(describe_series(rows, zone), "2021-04-04T00:00Z 1440 [1.0, 2.0]", "{rows}");
    }
    for [first, second] in [["04T06:00Z", "05T06:00Z"], ["03T22:00Z", "04T22:00Z"]] {
        let oslo = "2021-04-03T22:00Z,OSL,2|2021-04-04T22:00Z,OSL,4";
        let rows = format!("{oslo}|2021-04-{first},DEN,1|2021-04-{second},DEN,3");
        assert_eq!(describe_series(&rows, None), "2021-04-04T00:00Z 1440 [1.0, 2.0, 3.0, 4.0]");
    }
}

#[test]
fn hourly_total_belongs_to_the_utc_hour_in_which_it_starts() {
    let rows = "2021-07-05T10:00+05:30,DEL,1|2021-07-05T11:00+05:30,DEL,4|\
        2021-07-05T08:00+04:00,DXB,2|2021-07-05T09:00+04:00,DXB,5|\
        2021-07-05T10:00+05:45,KTM,3|2021-07-05T11:00+05:45,KTM,6";
    assert_eq!(describe_series(rows, None), "2021-07-05T04:00Z 60 [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]");
    let half_hours = "2021-07-05T10:30Z,DEL,1|2021-07-05T11:00Z,DEL,2";
    assert_eq!(describe_series(half_hours, None), "2021-07-05T10:30Z 30 [1.0, 2.0]");
}

#[test]
fn local_hourly_series_passes_through_the_repeated_hour() {
    let rows = "2021-11-07 00:00,DEN,1|2021-11-07 01:00,DEN,2|2021-11-07 01:00,DEN,3|\
        2021-11-07 02:00,DEN,4";
    assert_eq!(describe_series(rows, Some("local")), "2021-11-07T06:00Z 60 [1.0, 2.0, 3.0, 4.0]");
}
