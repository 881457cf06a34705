//! The table readers. The first byte chooses the reader and its options, and the rest is the file.
//! Flights and weather that are accepted must come back unchanged from the clean layout.

use crate::{Target, repository};
use offblock::clean;
use offblock::input_schema::{CategoricalInput, InputSchema};
use offblock::read::{self, DateOrder, Decimal, Options, Tails};
use offblock::records::{History, Observation};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use tempfile::NamedTempFile;

pub(crate) const TARGET: Target = Target { name: "table", check, samples, words: Some(WORDS) };

const WORDS: &str = ",|;|\t|\n|\r|\"|-|.|/|:|=| ||\0|é|０|0|9|59|2400|9999|32768|-32768|1e308|-1e9|\
    2147483647|-2147483648|inf|NaN|2098-12-31|9999-12-31|0001-01-01|99999999999999999|1,234|RMK|M|T|Z|\
    1972-01-01T00:00+23:59|31.12.99|2019-11-03 01:30|2019-03-10 02:30|12:00 AM|+1|45000.5|GUM|PPG|QQQ|\
    cancelled|diverted|flown|scheduled|date|status|estimated_at|departure_delay|scheduled_block|metar|\
    0/0SM|P6SM|999999G999MPS|M99/M99|Q9999|T19991999|SLP999|VV///|312359Z|CAVOK|+FZRA";

const FLIGHTS: [&str; 5] = [
    "carrier,flight,tail,origin,dest,scheduled_departure,actual_departure,scheduled_arrival,\
     actual_arrival,status,estimated_departure,estimated_at\n\
     AS,12,N5AS,SEA,BOS,2024-03-10T09:05Z,2024-03-10T09:32Z,2024-03-10T14:25Z,2024-03-10T14:41Z,\
     flown,2024-03-10T09:30Z,2024-03-10T08:00Z\n\
     AS,14,,SEA,JFK,2024-03-10T17:00-07:00,,2024-03-11T05:30Z,,cancelled,,\n",
    "FlightDate,Reporting_Airline,Tail_Number,FlightNum,Origin,Dest,CRSDepTime,DepTime,DepDelay,\
     CRSArrTime,ArrTime,ArrDelay,Cancelled,Diverted,CRSElapsedTime\n\
     11/3/2019 12:00:00 AM,HA,N3HA,50,HNL,JFK,1515,1540,25.00,0655,0701,6.00,0.00,0.00,580.00\n\
     11/13/2019 12:00:00 AM,UA,N4UA,200,GUM,HNL,0725,2400,995.00,1840,,,0.00,1.00,435.00\n",
    "year,month,day,dep_time,sched_dep_time,dep_delay,arr_time,sched_arr_time,arr_delay,carrier,\
     flight,tailnum,origin,dest\n2013,12,31,13,2359,14,439,437,2,B6,839,N566JB,JFK,BQN\n\
     2013,12,31,NA,705,NA,NA,931,NA,UA,1729,NA,EWR,DEN\n",
    "Departures\r\n\r\nflight;origin;destination;date;scheduled_departure;actual_departure\r\n\
     \"SK 4035\";ENGM;SVG;24.06.2023;23:50;00:10\r\nDY540;OSL;BGO;25 Jun 2023;7:05 AM;7:01 AM\r\n",
    "flight,origin,dest,scheduled_departure,departure_delay,arrival_delay,scheduled_block\n\
     CA1501,ZBAA,ZSSS,2021/5/1 8:30,12,-3,130\nMU5101,SHA,PEK,44317.5,0,5.5,135\n",
];
const WEATHER: [&str; 4] = [
    "station,valid,tmpf,dwpf,relh,drct,sknt,p01i,alti,mslp,vsby,gust,skyc1,skyl1,wxcodes\n\
     ORD,2020-07-04 03:51,71.10,64.00,78.00,220.00,7.00,T,29.92,1012.60,10.00,M,BKN,2500.00,VCTS\n",
    "STATION,DATE,REPORT_TYPE,HourlyDryBulbTemperature,HourlyPresentWeatherType,\
     HourlySkyConditions,HourlyVisibility,HourlyWindSpeed,REM\n\
     72530094846,2020-07-03T21:51:00,FM-15,71s,-SN:03 |SN |,OVC:08 25,1.25V,8,\
     MET09907/03/20 21:51:02 METAR KORD 040351Z 22007KT 22/18\n",
    "SAUS70 KWBC 040400\r\r\nMETAR\r\r\nKORD 040351Z 22007G18KT 1 1/4SM -FZRA FG VV002\r\r\n     \
     M02/M03 A2992 RMK AO2 SLP126 P0002 T10221028=\r\r\nENGM 040350Z VRB02MPS 9999 BKN030 12/08 Q1008=",
    "origin,year,month,day,hour,temp,dewp,humid,wind_dir,wind_speed,wind_gust,precip,pressure,visib,\
     time_hour\nEWR,2013,1,1,1,39.02,26.06,59.37,270,10.35702,NA,0,1012,10,2013-01-01T06:00:00Z\n",
];
const SERIES: [&str; 2] = [
    "date,airport,delays\n2021-02-27,DEN,14\n2021-02-28,DEN,NA\n2021-03-01,ORD,2.5\n",
    "time,airport,delays\n2021-02-27T05:00Z,DEN,3\n2021-02-27T06:00Z,DEN,1\n",
];
const ROUTES: &str = "origin,dest,flights\nDEN,ORD,31\nORD,DEN,29.5\n";
const ROWS: &str = ";wind;late\n0;1.200,5;true\n1;-3e2;\n";
const PARTITIONED_DELTA_TABLE: [(&str, &str); 2] = [
    (
        "_delta_log/0.json",
        r#"{"remove":{"path":"old"}} {"add":{"path":"origin=SEA/a","partitionValues":{"dest":"BOS"}}}"#,
    ),
    ("origin=SEA/a", "carrier,flight,scheduled_departure\nAS,12,2024-03-10T09:05Z\n"),
];

fn file(write: impl FnOnce(&mut Vec<u8>)) -> (NamedTempFile, [PathBuf; 1]) {
    let (mut file, mut bytes) = (NamedTempFile::new().unwrap(), Vec::new());
    write(&mut bytes);
    file.write_all(&bytes).unwrap();
    let path = file.path().to_owned();
    (file, [path])
}

/// Writes flights in the clean layout, which must be read as the same flights.
pub fn assert_flights_read_back((history, tails): (History, Tails)) {
    let (_kept, paths) = file(|text| clean::write_flights(text, &history, &tails).unwrap());
    let again = read::history(&paths, &[], &Options::default()).unwrap();
    assert_eq!(history.estimates, again.estimates);
    let (flights, again) = (history.flights, again.flights);
    assert!(flights.is_sorted());
    assert_eq!(flights.len(), again.len());
    flights.iter().zip(again).for_each(|(flight, again)| assert_eq!(*flight, again));
}

/// The same for weather reports, bit for bit.
pub fn assert_weather_reads_back(reports: Vec<Observation>) {
    let (_kept, paths) = file(|text| clean::write_weather(text, &reports).unwrap());
    let again = read::weather(&paths, &Options::default()).unwrap();
    let bits = |it: &Observation| (it.at, it.airport, bytemuck::bytes_of(&it.weather).to_vec());
    assert_eq!(reports.len(), again.len());
    reports.iter().zip(&again).for_each(|(report, again)| assert_eq!(bits(report), bits(again)));
}

fn options(choice: u8) -> Options {
    let mut options = Options { month: Some("2020-07".into()), ..Options::default() };
    options.date_order = (choice & 1 != 0).then_some(DateOrder::DayFirst);
    options.decimal = (choice & 2 != 0).then_some(Decimal::Comma);
    for map in [&mut options.flights, &mut options.weather, &mut options.series] {
        map.zone = [None, Some("local"), Some("UTC"), Some("Pacific/Apia")]
            [usize::from(choice >> 2 & 3)]
        .map(String::from);
        map.time_format = (choice & 16 != 0).then(|| "%d.%m.%Y %H:%M".into());
    }
    options
}

/// The inputs of `ROWS`: a number and a category.
fn make_schema() -> InputSchema {
    let names = vec!["wind".into(), "late".into()];
    let mut schema = InputSchema { count: 2, names, ..InputSchema::default() };
    let values = vec![false.into(), true.into(), "NA".into()];
    schema.encodings.categorical_inputs =
        vec![CategoricalInput { index: 1, name: "late".into(), values }];
    schema
}

fn check(bytes: &[u8]) -> bool {
    let Some((&choice, bytes)) = bytes.split_first() else { return false };
    let (options, (_kept, paths)) = (&options(choice >> 3), file(|file| file.extend(bytes)));
    match choice & 7 {
        0 => read::flights_and_tails(&paths, options).map(assert_flights_read_back).is_ok(),
        1 => read::weather(&paths, options).map(assert_weather_reads_back).is_ok(),
        2 => read::series(&paths[0], options).is_ok(),
        3 => read::routes(&paths[0], options).is_ok(),
        _ => read::rows(&paths[0], options, &make_schema())
            .map(|rows| assert!(rows.values.len().is_multiple_of(rows.names.len())))
            .is_ok(),
    }
}

fn samples() -> Vec<Vec<u8>> {
    const LOCAL: u8 = 4 << 3;
    let tables: [(u8, &[&str]); 5] =
        [(LOCAL, &FLIGHTS), (1, &WEATHER), (2, &SERIES), (3, &[ROUTES]), (4, &[ROWS])];
    let mut samples = Vec::new();
    for (choice, texts) in tables {
        samples.extend(texts.iter().map(|text| [&[choice], text.as_bytes()].concat()));
    }
    for name in ["bts.parquet", "ours.parquet", "bts.xlsx"] {
        let path = repository("trainer/tests/ingest/fixtures").join(name);
        samples.push([vec![0], fs::read(path).unwrap()].concat());
    }
    let mut gzip = flate2::write::GzEncoder::new(vec![0], flate2::Compression::none());
    gzip.write_all(FLIGHTS[0].as_bytes()).unwrap();
    samples.push(gzip.finish().unwrap());
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("a.csv", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    zip.write_all(FLIGHTS[1].as_bytes()).unwrap();
    samples.push([vec![0], zip.finish().unwrap().into_inner()].concat());
    let mut bzip2 = bzip2::write::BzEncoder::new(vec![0], bzip2::Compression::fast());
    bzip2.write_all(FLIGHTS[2].as_bytes()).unwrap();
    samples.push(bzip2.finish().unwrap());
    // A tar archive has no checksum of its contents, so mutations reach the Delta log's parser.
    let mut tar = tar::Builder::new(vec![0]);
    for (path, text) in PARTITIONED_DELTA_TABLE {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    samples.push(tar.into_inner().unwrap());
    samples
}
