//! The station identifiers and time zones of each source of tables.

use super::select_columns;
use crate::{ingest, with_recipe};

#[test]
fn mesonet_identifiers_are_faa_identifiers() {
    // The FAA's NYL is Yuma, and IATA's is in Myanmar. KMQE is an observatory, and KNYC a park.
    let stations = ["NYL", "gpi", "JQF", "DEN", "PANC", "FCA", "MQE", "NYC", "KNYC"];
    let rows = (0..).zip(stations).map(|(index, id)| format!("{id},2022-03-10 12:0{index},41\n"));
    let run = ingest("--weather", format!("station,valid,tmpf\n{}", String::from_iter(rows)));
    let expected = ["YUM", "FCA", "USA", "DEN", "ANC", "FCA"];
    assert_eq!(select_columns(run.says(&["skipped 3 rows"]), "airport"), expected);

    let our_layout = "airport,observed_at,temperature_c\nNYL,2022-03-10T12:00Z,30\n";
    assert_eq!(select_columns(&ingest("--weather", our_layout), "airport"), ["NYL"]);
}

#[test]
fn stations_that_are_not_airports_do_not_stop_the_run() {
    let stations = ["KNYC", "NYC", "KMQE", "MQE", "KDEN"];
    let rows = stations.map(|id| {
        format!("{id},2022-03-10T12:00Z,K{} 101200Z AUTO 06/02 A3003\n", &id[id.len() - 3..])
    });
    let table = format!("station,time,metar\n{}", rows.concat());
    assert_eq!(select_columns(&ingest("--weather", &table), "airport"), ["DEN"]);

    let recipe = "[data.airports]\nJRB = { zone = 'America/New_York', aliases = ['KNYC'] }";
    let run = with_recipe(recipe, "--weather", &table);
    assert_eq!(select_columns(&run, "airport"), ["DEN", "JRB"]);
    ingest("--weather", table.replace("KDEN", "KNYC")).is_refused(&["[data.airports]"]);
}

#[test]
fn former_icao_code_names_its_airport() {
    for text in [
        "2022/03/10 12:00\nKPBI 101153Z 12007KT 26/20 A3003",
        "station,valid,tmpf\nPBI,2022-03-10 11:53,79",
        "station,valid,tmpf\nDJT,2022-03-10 11:53,79",
        "STATION,DATE,HourlyDryBulbTemperature\n72203012844,2022-03-10T06:53:00,79",
    ] {
        let actual = select_columns(&ingest("--weather", text), "airport,observed_at");
        assert_eq!(actual, ["PBI,2022-03-10T11:53Z"], "{text}");
    }
}

#[test]
fn mesonet_row_without_a_report_has_the_zone_of_the_download() {
    let table = "station,valid,tmpf,metar\nDEN,2022-03-10 04:53,41,KDEN 101153Z 12007KT\n\
        DEN,2022-03-10 05:53,43,M\n";
    let actual = select_columns(&ingest("--weather", table), "observed_at");
    assert_eq!(actual, ["2022-03-10T11:53Z", "2022-03-10T12:53Z"]);
}

#[test]
fn date_and_time_can_be_separate_columns() {
    let table = "station,date,time,temperature_c\nDEN,2022-03-10,04:53,5\n";
    let run = ingest("--weather-zone local --weather", table);
    assert_eq!(select_columns(&run, "observed_at"), ["2022-03-10T11:53Z"]);
    let run = ingest("--weather", "date,metar\n2022-03-10,KDEN 101153Z 12007KT\n");
    assert_eq!(select_columns(&run, "observed_at"), ["2022-03-10T11:53Z"]);
}

#[test]
fn anyflights_hours_need_a_zone_and_its_gusts_are_dropped() {
    let header = "origin,year,month,day,hour,temp,wind_speed,wind_gust,time_hour";
    let row = "2013,7,4,15,77,23.0156,26.485892168";
    for airport in ["DEN", "JFK"] {
        let table = format!("{header}\n{airport},{row},2013-07-04 15:00:00\n");
        ingest("--weather", &table).is_refused(&["--weather-zone UTC"]);
        let run = ingest("--weather-zone UTC --weather", &table);
        assert_eq!(select_columns(&run, "observed_at,wind_kt,gust_kt"), ["2013-07-04T16:00Z,20,"]);
    }
    let shifted = format!("{header}\nDEN,{row},2013-07-04T21:00:00Z\n");
    ingest("--weather", shifted).is_refused(&["remove the time_hour column"]);
    let observed = format!("{header}\nJFK,2013,7,4,15,77,23.0156,26.46794,2013-07-04 15:00:00\n");
    let actual = select_columns(&ingest("--weather", observed), "observed_at,gust_kt");
    assert_eq!(actual, ["2013-07-04T20:00Z,23"]);
}

#[test]
fn hours_without_time_hour_are_read_from_the_date_parts() {
    let table = "origin,year,month,day,hour,temp\nJFK,2013,11,3,1,50\nJFK,2013,11,3,1,41\n";
    let expected = ["2013-11-03T06:00Z,10", "2013-11-03T07:00Z,5"];
    assert_eq!(select_columns(&ingest("--weather", table), "observed_at,temperature_c"), expected);

    let table = table.replace("JFK,2013", "BOS,2019");
    ingest("--weather", &table).is_refused(&["--weather-zone"]);
    let run = ingest("--weather-zone local --weather", &table);
    let expected = expected.map(|row| row.replace("2013", "2019"));
    assert_eq!(select_columns(&run, "observed_at,temperature_c"), expected);
}
