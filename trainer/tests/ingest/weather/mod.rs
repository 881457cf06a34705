//! Each weather layout, raw METAR, and impossible readings.

mod noaa;
mod raw;
mod sources;

use crate::{BTS, Desk, Run, ingest, with_recipe};
use offblock::read::{self, Options};

const MESONET: &str = "\
#DEBUG: Format Typ -> comma
station,valid,tmpf,dwpf,relh,drct,sknt,p01i,alti,mslp,vsby,gust,skyc1,skyc2,skyl1,skyl2,wxcodes
BOS,2020-07-01 18:54,50.00,41.00,71.00,90.00,10.00,0.10,30.00,M,2.50,M,SCT,OVC,400.00,900.00,-TSRA BR
";
const LCD: &str = "\
STATION,DATE,REPORT_TYPE,HourlyAltimeterSetting,HourlyDryBulbTemperature,HourlyPrecipitation,\
HourlyPresentWeatherType,HourlySkyConditions,HourlyVisibility,HourlyWindSpeed,REM
72509014739,2020-07-01T13:54:00,FM-15,30.00,50s,0.10,-RA:02 TS:7 |RA |,SCT:04 4 OVC:08 9,2.50V,11.51,\
MET09907/01/20 13:54:02 METAR KBOS 011854Z 09010KT 10/05
72509014739,2020-07-01T23:59:00,SOD  ,,,,,,,,
";
const BULLETIN: &str = "\x01\r\r\n123 \r\r\nSAUS70 KWBC 011900\r\r\nMETAR\r\r\n\
    KBOS 011854Z 09010KT 2 1/2SM -TSRA BR SCT004\r\r\n     OVC009 10/05 A3000 RMK AO2\r\r\n     P0010=\r\r\n\
    KJFK 011851Z NIL=\r\r\n\x03";
const BOSTON: &str = "BOS,2020-07-01T18:54Z,10,5,71,90,10,,4023,1015.92,2.54,900,TS RA";

/// The cells of `columns` in each row that `run` printed, joined by commas.
#[track_caller]
fn select_columns(run: &Run, columns: &str) -> Vec<String> {
    let rows = run.rows();
    let header: Vec<_> = run.out.lines().next().unwrap().split(',').collect();
    let get_index = |name| header.iter().position(|it| *it == name).unwrap();
    let select = |row: &&str| {
        let cells: Vec<_> = row.split(',').collect();
        columns.split(',').map(|name| cells[get_index(name)]).collect::<Vec<_>>().join(",")
    };
    rows.iter().map(select).collect()
}

#[test]
fn every_layout_gives_the_same_report() {
    let metric =
        LCD.replace("30.00,50s,0.10", "1015.92,10,2.54").replace("2.50V,11.51", "4.023,5.144");
    let metric = metric.replace("4 OVC:08 9", "1.22 OVC:08 2.74");
    let raw = "KBOS 011854Z 09010KT 2 1/2SM -TSRA OVC009 10/05 A3000 RMK P0010";
    for table in [
        MESONET,
        LCD,
        &metric,
        &format!("2020/07/01 18:54\n{raw}\n"),
        &format!("202007011854 METAR {raw}=\n"),
        &format!("raw_text,observation_time\n{raw},2020-07-01T18:54:00Z\n"),
        // Downloaded in local time, which the report's own time shows.
        &format!("station,valid,metar\nBOS,2020-07-01 14:54,{raw}\n"),
    ] {
        assert_eq!(ingest("--weather", table).rows(), [BOSTON], "{table}");
    }
    for table in [BULLETIN, raw, &raw.to_lowercase(), &format!("station,metar\nBOS,{raw}")] {
        assert_eq!(ingest("--month 2020-07 --weather", table).rows(), [BOSTON], "{table}");
        ingest("--weather", table).is_refused(&["--month"]);
    }
}

#[test]
fn a_nycflights_row_is_known_when_its_hour_ends() {
    let header = "origin,hour,temp,wind_dir,wind_speed,time_hour";
    let want = ["JFK,2013-11-03T06:00Z,10,,,,0,,,,,,", "JFK,2013-11-03T07:00Z,5,,,200,,,,,,,"];
    for [first, second] in [["05:00Z", "06:00Z"], ["05:00", "06:00"], ["01:00", "01:00"]] {
        let rows = format!("JFK,1,50,0,0,2013-11-03 {first}\nJFK,1,41,200,999,2013-11-03 {second}");
        let run = ingest("--weather", format!("{header}\n{rows}"));
        assert_eq!(run.says(&["impossible", "wind_speed is `999`"]).rows(), want);
    }
}

#[test]
fn metar_groups() {
    for (groups, want) in [
        ("VRB03G15KT CAVOK M01/M01 Q0999", "-1,-1,100,,3,15,10000,999,,,"),
        ("27010MPS 240V300 0350 0200NE R04/0600 FZFG VV001", ",,,270,19.44,,350,,,100,FZ FG"),
        ("00000KT M1/4SM +SN BKN/// 00/", "0,,,,0,,402,,,,SN"),
        ("/////KT 3/0SM VCFG VCTS FEW010CB", ",,,,,,,,,,TS"),
        ("45010KT 9999 RERA NSC TEMPO 0800 TSRA BKN002", ",,,,10,,10000,,,,"),
        ("P6SM 03/M02 A2790 RMK SLP451 T00281017 SNB05", "2.8,-1.7,72,,,,9656,945.1,,,"),
    ] {
        let run = ingest("--month 2024-02 --weather", format!("SPECI COR ENGM 290020Z {groups}"));
        assert_eq!(run.rows(), [format!("OSL,2024-02-29T00:20Z,{want}")], "{groups}");
    }
}

#[test]
fn raw_reports_run_on_into_the_next_month() {
    let run = ingest("--month 2023-12 --weather", "EGLL 312350Z 9999\nEGLL 010020Z 9999\n");
    let times: Vec<_> = run.rows().iter().map(|row| &row[4..21]).collect();
    assert_eq!(times, ["2023-12-31T23:50Z", "2024-01-01T00:20Z"]);
}

#[test]
fn a_name_that_does_not_say_its_unit_needs_a_recipe() {
    let table = "station,time,temp,wind_speed\nOSL,2024-01-01 12:00,263.15,18.52\n";
    ingest("--weather", table).is_refused(&["[data.weather.columns]"]);
    let recipe = "[data.weather]\nzone = 'local'\n\
        columns = { temperature_c = 'temp', wind_kt = 'wind_speed' }\n\
        units = { temperature_c = 'kelvin', wind_kt = 'km/h' }";
    assert_eq!(
        with_recipe(recipe, "--weather", table).rows(),
        ["OSL,2024-01-01T11:00Z,-10,,,,10,,,,,,"]
    );
}

#[test]
fn weather_must_match_some_flight() {
    let desk = Desk::new();
    let flights = [desk.put("flights", BTS)];
    let read = |weather: String| {
        read::history(&flights, &[desk.put("weather", weather)], &Options::default())
    };
    for other in [MESONET.replace("BOS", "MIA"), MESONET.replace("2020-07-01", "2019-07-02")] {
        assert!(read(other).unwrap_err().to_string().contains("matches none of the flights"));
    }
    assert_eq!(read(MESONET.replace("BOS,2020-07-01", "MIA,2019-07-02")).unwrap().weather.len(), 1);
}
