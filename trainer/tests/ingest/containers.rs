//! Archives, directories, pipes, Parquet and xlsx, and the limits on them.

mod archives;
mod directories;
#[cfg(feature = "formats")]
mod parquet;
#[cfg(feature = "formats")]
mod xlsx;

use crate::{BTS, CLEAN, Desk, OUR_HEADER, ingest};
use flate2::{Compression, write::GzEncoder};
use std::io::{Cursor, Write};
use zip::{ZipWriter, write::SimpleFileOptions};

const BINARY: [&[u8]; 3] = [
    include_bytes!("fixtures/bts.parquet"),
    include_bytes!("fixtures/ours.parquet"),
    include_bytes!("fixtures/bts.xlsx"),
];

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn create_tar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// The cells at `indices` of each row of `run`'s output, joined by commas.
#[cfg(feature = "formats")]
#[track_caller]
fn select_columns(run: &crate::Run, indices: &[usize]) -> Vec<String> {
    let select_cells = |row: &str| {
        let cells = Vec::from_iter(row.split(','));
        Vec::from_iter(indices.iter().map(|&index| cells[index])).join(",")
    };
    run.rows().into_iter().map(select_cells).collect()
}

#[test]
fn archives_read_from_a_file_or_a_pipe() {
    let download = zip(&[
        ("readme.html", b"<html>"),
        ("__MACOSX/._2019_7.csv", b"\0\0"),
        ("airlines.csv", b"IATA_CODE,AIRLINE\nDL,Delta\n"),
        ("2019_7.csv", BTS.as_bytes()),
    ]);
    ingest("--flights", &download).says(&["skipped 1 file", "airlines.csv"]);
    let in_two_parts = [gzip(&BTS[..200]), gzip(&BTS[200..])].concat();
    for bytes in [BTS.into(), in_two_parts, zip(&[("july.zip", &download)]), download] {
        assert_eq!(ingest("--flights", &bytes).rows(), CLEAN);
        assert_eq!(Desk::new().pipe("--flights -", &bytes).rows(), CLEAN);
    }
}

#[test]
fn parquet_and_xlsx_read_as_csv_does() {
    for bytes in BINARY {
        for run in [ingest("--flights", bytes), ingest("--flights", zip(&[("inner", bytes)]))] {
            if cfg!(feature = "formats") {
                assert_eq!(run.rows(), CLEAN);
            } else {
                run.is_refused(&["`formats` feature"]);
            }
        }
    }
}

#[test]
fn overlapping_files_give_each_flight_once_in_any_order() {
    let desk = Desk::new();
    let planned = "DL,1206,,ATL,MIA,2019-07-02T13:05Z,,2019-07-02T15:05Z,,scheduled";
    desk.put("all/a.csv", format!("{OUR_HEADER}\n{planned}\n{}\n", CLEAN[2]));
    desk.put("all/july/b.gz", gzip(BTS));
    desk.put("all/.hidden", [0]);
    for files in ["all", "all/a.csv all/july", "all/july/b.gz all/a.csv"] {
        assert_eq!(
            desk.ingest(&format!("--flights {files}")).says(&["merged 2 rows"]).rows(),
            CLEAN
        );
    }
    desk.put("all/c.csv", BTS.split_once('\n').unwrap().1);
    desk.ingest("--flights all").is_refused(&["c.csv", "no header"]);
    desk.ingest("--flights none.csv").is_refused(&["cannot read none.csv"]);
}

#[test]
fn damaged_files_are_refused() {
    for whole in [&gzip(BTS)[..], &zip(&[("a.csv", BTS.as_bytes())])] {
        ingest("--flights", &whole[..whole.len() - 30]).is_refused(&["input", "cut short"]);
    }
    ingest("--flights", b"\x89PNG\r\n\x1a\n\0\0").is_refused(&["not a kind of file"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = "x".repeat(2 << 20);
    ingest("--flights", &endless).is_refused(&["limit of 256 KiB"]);
    ingest("--flights", format!("{BTS}{endless}")).is_refused(&["line 5", "limit of 1 MiB"]);
    Desk::new().pipe("--flights -", endless.as_bytes()).is_refused(&["limit of 1 MiB"]);
    let metar = format!("KJFK 010051Z 18012KT\n{endless}");
    ingest("--month 2020-01 --weather", metar).is_refused(&["line 2", "limit of 1 MiB"]);

    let bomb = [gzip(BTS), gzip(format!("{}\n", &endless[..1 << 19])).repeat(2000)].concat();
    ingest("--flights", bomb).is_refused(&["decompresses past the limit"]);
    let mut claims_much = zip(&[("a.csv", BTS.as_bytes())]);
    let directory = claims_much.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    claims_much[directory + 27] = 0x7f;
    ingest("--flights", claims_much).is_refused(&["decompresses past the limit"]);
    let nested = (0..9).fold(BTS.into(), |inner: Vec<u8>, _| zip(&[("a", &inner)]));
    ingest("--flights", nested).is_refused(&["nest past the limit"]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let desk = Desk::new();
    let mut child = desk.command("--flights -").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(BTS.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[cfg(unix)]
#[test]
fn a_killed_command_leaves_no_copy_of_standard_input() {
    let desk = Desk::new();
    let mut child = desk.command("--flights -").env("TMPDIR", desk.0.path()).spawn().unwrap();
    // This exceeds the pipe's capacity, so the copy has begun when the write returns.
    child.stdin.as_mut().unwrap().write_all(BTS.repeat(4000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(std::fs::read_dir(desk.0.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn control_characters_in_file_names_do_not_reach_the_terminal() {
    const NAME: &str = "a\x1b[2J\u{9b}\r\nforged";
    let bad_row = format!("{BTS}2019-07-21,UA,,34,ORD,???,1200,,,1330,,,1.00,0.00,150.00\n");
    let bad_gzip = &gzip(BTS)[..40];
    for contents in [bad_row.as_bytes(), b"IATA_CODE,AIRLINE\n", bad_gzip, b""] {
        let entries = [(NAME, contents), ("good.csv", BTS.as_bytes())];
        let desk = Desk::new();
        desk.put("zip", zip(&entries));
        desk.put("tar", create_tar(&entries));
        for (name, bytes) in entries {
            desk.put(&format!("directory/{name}"), bytes);
        }
        for path in ["zip", "tar", "directory", &format!("directory/{NAME}"), NAME] {
            let output = desk.command("--flights").arg(path).output().unwrap();
            let stderr = String::from_utf8(output.stderr).unwrap();
            assert!(stderr.contains("a [2J   forged"), "{stderr:?}");
            assert!(!stderr.contains(['\x1b', '\u{9b}', '\r']), "{stderr:?}");
            assert!(!stderr.contains("\nforged"), "{stderr:?}");
        }
    }
}
