//! Parquet's logical types, codecs and checksums.

use super::{create_tar, gzip, select_columns, zip};
use crate::{Desk, ingest, with_recipe};
use arrow_array::types::{Int8Type, IntervalDayTime};
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use offblock::input_schema::InputSchema;
use offblock::iso::Iso;
use offblock::read;
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, Int96, Int96Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::sync::Arc;

/// 2021-05-04T16:00Z, in Unix seconds.
const DEPARTURE: i64 = 1_620_144_000;

fn write_parquet(columns: Vec<(&str, ArrayRef)>, compression: Compression) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn repeat_text(text: &str, count: usize) -> ArrayRef {
    Arc::new(DictionaryArray::<Int8Type>::from_iter(vec![text; count]))
}

/// Flights from Denver that are scheduled at `DEPARTURE` and numbered from 1, with one more column.
fn write_flights(name: &str, column: ArrayRef) -> Vec<u8> {
    let count = column.len();
    let schedule = TimestampSecondArray::from(vec![DEPARTURE; count]).with_timezone("+02:00");
    let columns: Vec<(_, ArrayRef)> = vec![
        ("flight", Arc::new(UInt16Array::from_iter_values(1..=count as u16))),
        ("origin", repeat_text("DEN", count)),
        ("dest", repeat_text("PHX", count)),
        ("scheduled_departure", Arc::new(schedule)),
        (name, column),
    ];
    write_parquet(columns, Compression::UNCOMPRESSED)
}

#[test]
fn a_delay_is_read_in_the_unit_of_its_type() {
    let scale = |per_minute: i64| vec![Some(17 * per_minute), Some(-4 * per_minute), None];
    let intervals = [17, -4].map(|it| Some(IntervalDayTime::new(0, it * 60_000)));
    let decimals = Decimal128Array::from(vec![Some(17_125), Some(-4_000), None]);
    let columns: [ArrayRef; 7] = [
        Arc::new(DurationSecondArray::from(scale(60))),
        Arc::new(DurationMillisecondArray::from(scale(60_000))),
        Arc::new(DurationMicrosecondArray::from(scale(60_000_000))),
        Arc::new(DurationNanosecondArray::from(scale(60_000_000_000))),
        // fastparquet writes a duration as a time of day.
        Arc::new(Time64MicrosecondArray::from(scale(60_000_000))),
        Arc::new(IntervalDayTimeArray::from_iter(intervals.into_iter().chain([None]))),
        Arc::new(decimals.with_precision_and_scale(9, 3).unwrap()),
    ];
    let expected = ["2021-05-04T16:17Z", "2021-05-04T15:56Z", ""];
    for column in &columns {
        let run = ingest("--flights", write_flights("departure_delay", column.clone()));
        assert_eq!(select_columns(&run, &[6]), expected, "{}", column.data_type());
    }
    let recipe = "[data.flights]\nunits = { departure_delay = 'seconds' }";
    let run =
        with_recipe(recipe, "--flights", write_flights("departure_delay", columns[0].clone()));
    assert_eq!(select_columns(&run, &[6]), expected);
}

#[test]
fn a_duration_in_a_time_column_is_a_time_of_day() {
    let times = Arc::new(DurationSecondArray::from(vec![10 * 3600 + 25 * 60]));
    let run = ingest("--flight-zone local --flights", write_flights("actual_departure", times));
    assert_eq!(select_columns(&run, &[6]), ["2021-05-04T16:25Z"]);
}

#[test]
fn rows_stay_aligned_across_batches() {
    let delays = Vec::from_fn(2500, |row| (row % 7 != 0).then_some(row as i32 % 60));
    let expected = Vec::from_iter((1..).zip(&delays).map(|(row, delay)| match delay {
        Some(delay) => format!("{row},2021-05-04T16:{delay:02}Z"),
        None => format!("{row},"),
    }));
    // The header calls this column `departure.delay`.
    let field = Arc::new(Field::new("delay", DataType::Int32, true));
    let nested = StructArray::from(vec![(field, Arc::new(Int32Array::from(delays)) as ArrayRef)]);
    let run = ingest("--flights", write_flights("departure", Arc::new(nested)));
    assert_eq!(select_columns(&run, &[1, 6]), expected);
}

/// One flight from Denver whose INT96 departure is `DEPARTURE`. Its tail number is not UTF-8.
fn write_int96(arrow_type: Option<DataType>) -> Vec<u8> {
    let schema = "message m { required binary tail (UTF8); required binary origin (UTF8); \
        required binary dest (UTF8); required int96 scheduled_departure; }";
    let mut properties = WriterProperties::default();
    if let Some(arrow_type) = arrow_type {
        let texts = ["tail", "origin", "dest"].map(|name| Field::new(name, DataType::Utf8, false));
        let fields = [&texts[..], &[Field::new("scheduled_departure", arrow_type, false)]].concat();
        add_encoded_arrow_schema_to_metadata(&Schema::new(fields), &mut properties);
    }
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for text in [&b"N1\xe6"[..], b"DEN", b"PHX"] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&[text.into()], None, None).unwrap();
        column.close().unwrap();
    }
    let nanoseconds = DEPARTURE % 86_400 * 1_000_000_000;
    let julian_day = DEPARTURE / 86_400 + 2_440_588;
    let time =
        Int96::from([nanoseconds, nanoseconds >> 32, julian_day].map(|it| it as u32).to_vec());
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[time], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn int96_is_utc_unless_the_arrow_schema_has_no_zone() {
    let timestamp =
        |zone: Option<&str>| DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
    for (arrow_type, expected) in [
        (None, "2021-05-04T16:00Z"),
        (Some(timestamp(Some("America/Denver"))), "2021-05-04T16:00Z"),
        (Some(timestamp(None)), "2021-05-04T22:00Z"),
    ] {
        let run = ingest("--flight-zone local --flights", write_int96(arrow_type));
        assert_eq!(select_columns(&run, &[5]), [expected]);
    }
}

#[test]
fn a_page_that_fails_its_checksum_is_refused() {
    let mut bytes = include_bytes!("../fixtures/checksums.parquet").to_vec();
    assert_eq!(select_columns(&ingest("--flights", &bytes), &[3, 4]), ["DEN,PHX"]);
    let offset = bytes.windows(3).position(|it| it == b"PHX").unwrap();
    bytes[offset + 2] = b'L';
    ingest("--flights", &bytes).is_refused(&["Parquet", "checksum"]);
}

#[test]
fn an_unnamed_time_index_is_the_time_column_but_not_a_feature() {
    let index = TimestampSecondArray::from(vec![DEPARTURE, DEPARTURE + 3600]).with_timezone("UTC");
    let write_indexed = |mut columns: Vec<(&str, ArrayRef)>| {
        columns.push(("__index_level_0__", Arc::new(index.clone())));
        columns.push(("__index_level_1__", Arc::new(Int64Array::from(vec![7, 8]))));
        write_parquet(columns, Compression::BROTLI(Default::default()))
    };
    let airport = repeat_text("DEN", 2);
    let numbers: ArrayRef = Arc::new(Float32Array::from(vec![1.5, 2.5]));
    let durations: ArrayRef = Arc::new(DurationSecondArray::from(vec![90, 150]));
    let expected = ["2021-05-04T16:00Z", "2021-05-04T17:00Z"];

    let flights = write_indexed(vec![("origin", airport.clone()), ("dest", repeat_text("PHX", 2))]);
    assert_eq!(select_columns(&ingest("--flights", flights), &[5]), expected);
    let weather =
        write_indexed(vec![("airport", airport.clone()), ("temperature_c", numbers.clone())]);
    assert_eq!(select_columns(&ingest("--weather", weather), &[1]), expected);

    let desk = Desk::new();
    let path = desk.put("series", write_indexed(vec![("airport", airport), ("delay", durations)]));
    let series = read::series(&path, &Default::default()).unwrap();
    assert_eq!(Iso::new(series.start).as_str(), expected[0]);
    assert_eq!(series.values, [1.5, 2.5]);

    let path = desk.put("rows", write_indexed(vec![("x", numbers)]));
    let schema = InputSchema { count: 1, ..InputSchema::default() };
    let rows = read::rows(&path, &Default::default(), &schema).unwrap();
    assert_eq!(rows.names, ["x"]);
    assert_eq!(rows.values, [1.5, 2.5]);
}

#[test]
fn a_partition_reaches_parquet_in_any_container() {
    let file = write_flights("departure_delay", Arc::new(DurationSecondArray::from(vec![300])));
    let compressed = gzip(&file);
    for bytes in [zip(&[("carrier=WN/0", &compressed)]), create_tar(&[("carrier=WN/0", &file)])] {
        let run = Desk::new().pipe("--flights -", &bytes);
        assert_eq!(select_columns(&run, &[0, 6]), ["WN,2021-05-04T16:05Z"]);
    }
}

#[test]
fn a_repeated_dictionary_value_counts_against_the_allowance() {
    let bytes = write_flights("tail", repeat_text(&"x".repeat(500_000), 300));
    ingest("--flights", bytes).is_refused(&["decompresses past the limit"]);
}
