//! A table saved or typed in another way reads as the clean one does, or is refused as ambiguous.

use crate::{BTS, CLEAN, ingest};

fn dated(second: &str, twenty_first: &str) -> String {
    BTS.replace("2019-07-02", second).replace("2019-07-21", twenty_first)
}

#[test]
fn other_ways_of_saving_give_the_same_flights() {
    let european = BTS.replace(',', ";").replace('.', ",");
    for table in [
        format!("\u{feff}{}", BTS.replace('\n', "\r\n")),
        format!("sep=;\nOrigin;all;Dest;all\n;;\n{european};;;\n\n"),
        format!("{BTS}\n{}", BTS.to_lowercase()),
        BTS.replace(',', "\t"),
        BTS.replace(',', " |\u{a0}"),
        BTS.replace('_', " ").to_lowercase(),
        BTS.replace("ATL", "ＡＴＬ").replace("0905", "=\"０９０５\"").replace("N1ZZ", "N1ZZ\0"),
        BTS.replace("0905", "9:05 AM").replace("2345", "23:45:00").replace("-3.00", "(3)"),
        BTS.replace("1045.00", "\"1,045\"").replace("1206", "\"1,206\""),
        european.replace("1045,00", "1.045").replace("2345", "2.345").replace("1206", "1 206"),
        BTS.replace(",0.00,0.00", ",FALSE,no").replace(",1.00,", ",True,"),
        dated("02/07/2019", "21/07/2019"),
        dated("07/02/19", "07/21/19"),
        dated("07.02.2019", "07.21.2019"),
        dated("2-Jul-19", "\"July 21, 2019\""),
        BTS.replace(",DL,", ",DL.,").replace("MIA", "MIA."),
        dated("43648", "20190721"),
    ] {
        assert_eq!(ingest("--flights", &table).rows(), CLEAN, "{table}");
    }
}

#[test]
fn other_encodings_give_the_same_flights() {
    let units = || std::iter::once(0xfeff).chain(BTS.encode_utf16());
    let accented = format!("Départs de juillet\n{}", BTS.replace("ATL", "ATL\u{a0}"));
    for bytes in [
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(&accented).0.into_owned(),
    ] {
        assert_eq!(ingest("--flights", bytes).rows(), CLEAN);
    }
    let chinese =
        "出发机场,到达机场,航班号,计划起飞时间,是否取消\nPEK,SHA,MU51,2017/5/1 8:00,取消\n";
    let run = ingest("--flights", encoding_rs::GBK.encode(chinese).0);
    assert_eq!(run.rows(), ["MU,51,,PEK,SHA,2017-05-01T00:00Z,,,,cancelled"]);
}

#[test]
fn day_and_month_are_never_guessed() {
    let first_day = |arguments, table: &str| ingest(arguments, table).rows()[0][21..31].to_owned();
    let unclear = dated("02/07/2019", "03/07/2019");
    ingest("--flights", &unclear).is_refused(&["`02/07/2019`", "--date-order"]);
    assert_eq!(first_day("--date-order day-first --flights", &unclear), "2019-07-02");
    assert_eq!(first_day("--date-order month-first --flights", &unclear), "2019-02-07");

    // BTS's own spelling settles it, and so do dots, and a month column.
    assert_eq!(first_day("--flights", &dated("7/2/2019", "7/3/2019")), "2019-07-02");
    assert_eq!(first_day("--flights", &dated("02.07.2019", "03.07.2019")), "2019-07-02");
    let with_month = format!("MONTH,{}", dated("7,02/07/2019", "7,03/07/2019"));
    assert_eq!(first_day("--flights", &with_month), "2019-07-02");

    let mixed = dated("7/2/2019", "7/21/2019").replacen("7/21", "21/7", 1);
    ingest("--flights", mixed).is_refused(&["--date-order"]);
}

#[test]
fn decimals_and_thousands_are_never_guessed() {
    let table = "airport;observed_at;visibility_m\nOSL;2024-01-01T00:00Z;1.200\n";
    ingest("--weather", table).is_refused(&["`1.200`", "--decimal"]);
    let mixed = table.replace("_m", "_m;wind_kt;gust_kt").replace("1.200", "1200;2.5;3,5");
    let run = ingest("--weather", format!("{mixed}OSL;2024-01-01T01:00Z;;;4,125\n"));
    assert_eq!(run.rows()[1], "OSL,2024-01-01T01:00Z,,,,,,4.13,,,,,");
    let run = ingest("--decimal comma --weather", table);
    assert_eq!(run.rows(), ["OSL,2024-01-01T00:00Z,,,,,,,1200,,,,"]);
}
