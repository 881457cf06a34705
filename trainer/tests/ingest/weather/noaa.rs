//! NOAA's ISD and GHCNh.

use super::select_columns;
use crate::ingest;

const ISD_HEADER: &str =
    "STATION,DATE,REPORT_TYPE,CALL_SIGN,WND,CIG,VIS,TMP,DEW,SLP,AA1,AA2,AU1,AW1,MW1,MA1,OC1,REM";
const METAR: &str = "METAR KDEN 101153Z 35018G26KT 3/4SM -FZRA OVC007 M02/M03 A3003 RMK AO2 \
    SLP168 P0004 T10171028";
const EXPECTED: &str = "DEN,2022-03-10T11:53Z,-1.7,-2.8,92,350,18.08,26.05,1207,1016.8,1,700,FZ RA";

/// An ISD table with `rows`, whose cells are separated by `|`.
fn build_isd_table(rows: &[&str]) -> String {
    let lines = rows.iter().map(|row| format!("\n\"{}\"", row.replace('|', "\",\"")));
    ISD_HEADER.to_owned() + &String::from_iter(lines)
}

#[test]
fn isd_coded_cells_are_read_in_utc() {
    let readings = "350,5,N,0093,5|00213,5,M,N|001207,5,N,5|-0017,5|-0028,5|10168,5|\
        06,0050,9,1|01,0010,9,5";
    for (station, call_sign, codes, remarks) in [
        ("72565003017", "99999", "||", format!("MET10603/10/22 04:53:02 {METAR}")),
        ("7.26E+10", "KDEN ", "1,8,02,0,0,1,5||", String::new()),
        ("72565003017", "99999", "|64,5|", String::new()),
        ("99999999999", "DEN  ", "||66,1", String::new()),
    ] {
        let row = format!(
            "{station}|2022-03-10T11:53:00|FM-15|{call_sign}|{readings}|{codes}||0134,5|{remarks}"
        );
        let summary = format!("{station}|2022-03-11T06:59:00|SOD  |{call_sign}||||||||||||||");
        let run = ingest("--weather", build_isd_table(&[&row, &summary]));
        assert_eq!(run.says(&["NOAA ISD"]).rows(), [EXPECTED], "{row}");
    }
}

#[test]
fn isd_missing_and_erroneous_values_are_left_empty() {
    let table = build_isd_table(&[
        "1|2022-03-10T01:00:00|FM-15|KDEN|999,9,C,9999,9|22000,1,9,Y|999999,9,9,9|+9999,9|+9999,9|\
         99999,9|24,0100,9,1|||||10132,1,08300,1||",
        "1|2022-03-10T02:00:00|FM-15|KDEN|999,9,V,0021,1|99999,9,9,N|004000,2,9,9|+0450,7|+9999,9|\
         99999,9|01,0000,2,5||4,0,00,2,0,1,5||61,3|||METAR KDEN 100200Z VRB04KT 45/",
    ]);
    let expected = [
        "DEN,2022-03-10T01:00Z,,,,,0,,10000,1013.2,,,",
        "DEN,2022-03-10T02:00Z,,,,,4.08,,4000,,0,,",
    ];
    assert_eq!(ingest("--weather", table).rows(), expected);
}

#[test]
fn ghcnh_is_read_in_utc_with_or_without_a_date_column() {
    let names = "temperature|temperature_Quality_Code|temperature_Report_Type|\
        temperature_Source_Station_ID|dew_point_temperature|sea_level_pressure|wind_direction|\
        wind_speed|wind_gust|visibility|precipitation|sky_cover_1|sky_cover_baseht_1|pres_wx_MW1|\
        pres_wx_AU1|remarks";
    let readings = "-2.8|1016.8|350|9.3|13.4|1.207|1.0|OVC:08|213";
    for (time_names, time) in
        [("DATE", "2022-03-10T11:53:00"), ("Year|Month|Day|Hour|Minute", "2022|03|10|11|53")]
    {
        for (station, source, codes_and_remarks) in [
            ("USW00099999", "", format!("||{METAR}")),
            ("USW00099999", "ICAO-KDEN", "FZRA:66||".into()),
            ("USW00003017", "", "|-FZRA:02|".into()),
            ("USI0000KDEN", "", "66||".into()),
        ] {
            let other_time = time.replace("53", "00");
            let table = format!(
                "Station_ID|{time_names}|{names}\n\
                 {station}|{time}|-1.7|5|FM15|{source}|{readings}|{codes_and_remarks}\n\
                 {station}|{other_time}|-1.7|1|FM12_4-US|{source}|{readings}|||\n\
                 {station}|{other_time}|||||||||||0.5|||||\n"
            );
            let run = ingest("--weather", &table);
            assert_eq!(run.says(&["NOAA GHCNh"]).rows(), [EXPECTED], "{table}");
        }
    }
}

#[test]
fn ghcnh_placeholders_and_erroneous_values_are_left_empty() {
    let table = "STATION|DATE|temperature|temperature_Quality_Code|wind_direction|wind_speed|\
        ceiling_height\nUSW00003017|2022-03-10T11:53:00|45.0|3|999|2.1|22000\n";
    let actual = select_columns(
        &ingest("--weather", table),
        "temperature_c,wind_from_deg,wind_kt,ceiling_ft",
    );
    assert_eq!(actual, [",,4.08,"]);
}

#[test]
fn common_column_names_do_not_select_a_noaa_layout() {
    for names in ["temperature,wind_speed,visibility", "TMP,VIS,SLP"] {
        let table = format!("station,date,{names}\nDEN,2022-03-10T11:53Z,41,12,10\n");
        ingest("--weather", table).is_refused(&["[data.weather.columns]"]);
    }
}
