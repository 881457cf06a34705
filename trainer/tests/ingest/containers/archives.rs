//! Compression and archive formats, and the decompression allowance that their contents share.

use super::{create_tar, gzip, zip};
use crate::{BTS, CLEAN, Desk, ingest};
use bzip2::write::BzEncoder;
use std::io::{Cursor, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

fn compress_bzip2(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A zip of `BTS` that is compressed with `method`, and whose headers declare `method_id`.
fn create_zip(method: CompressionMethod, method_id: u8) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("a.csv", SimpleFileOptions::default().compression_method(method)).unwrap();
    archive.write_all(BTS.as_bytes()).unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();
    let central_header = bytes.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    bytes[8] = method_id;
    bytes[central_header + 10] = method_id;
    bytes
}

#[test]
fn every_supported_container_gives_the_same_flights() {
    let (first, second) = BTS.split_at(200);
    let long_path = format!("./{}/a.csv", "d".repeat(200));
    let tar = create_tar(&[("._a.csv", b"\0\x05"), (&long_path, BTS.as_bytes()), ("README", b"x")]);
    let mut v7_header = tar::Header::new_old();
    v7_header.set_size(BTS.len() as u64);
    let mut v7_tar = tar::Builder::new(Vec::new());
    v7_tar.append_data(&mut v7_header, "a.csv", BTS.as_bytes()).unwrap();
    for (name, bytes) in [
        ("bzip2", compress_bzip2(BTS)),
        ("bzip2 members", [compress_bzip2(first), compress_bzip2(second), vec![0; 9]].concat()),
        ("padded gzip", [gzip(BTS), vec![0; 100_000]].concat()),
        ("padded members", [gzip(first), vec![0; 3], gzip(second), vec![0]].concat()),
        ("gzip twice", gzip(gzip(BTS))),
        ("tar.gz", gzip(&tar)),
        ("tar.bz2", compress_bzip2(&tar)),
        ("tar in zip", zip(&[("a.tar", &tar)])),
        ("tar", tar),
        ("V7 tar", v7_tar.into_inner().unwrap()),
        ("updated tar", create_tar(&[("a.csv", b"\0"), ("a.csv", &gzip(BTS))])),
        ("zip in tar.gz", gzip(create_tar(&[("a.zip", &zip(&[("a.csv", BTS.as_bytes())]))]))),
        // A Deflate stream without a 258-byte match is also a Deflate64 stream.
        ("Deflate64 zip", create_zip(CompressionMethod::Deflated, 9)),
        ("bzip2 zip", create_zip(CompressionMethod::Bzip2, 12)),
    ] {
        assert_eq!(ingest("--flights", &bytes).rows(), CLEAN, "{name}");
        assert_eq!(Desk::new().pipe("--flights -", &bytes).rows(), CLEAN, "{name}");
    }
}

#[test]
fn truncated_and_corrupt_containers_are_refused() {
    let tar = create_tar(&[("a.csv", BTS.as_bytes()), ("b.csv", BTS.as_bytes())]);
    for length in [600, 1024, 1100, 1600] {
        ingest("--flights", &tar[..length]).is_refused(&["tar archive", "cut short"]);
    }
    ingest("--flights", &compress_bzip2(BTS)[..100]).is_refused(&["bzip2", "cut short"]);
    let trailing_text = [gzip(BTS), b"\0\0not a gzip member".into()].concat();
    ingest("--flights", trailing_text).is_refused(&["gzip file is damaged"]);
}

#[test]
fn unsupported_formats_are_refused_by_name() {
    for (bytes, name) in [
        (b"\xfd7zXZ\0\0\x04".to_vec(), "xz"),
        (b"\x28\xb5\x2f\xfd\x04".into(), "Zstandard"),
        (b"7z\xbc\xaf\x27\x1c\0\x04".into(), "7z"),
        (gzip(b"ARROW1\0\0"), "Feather"),
        (zip(&[("a", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")]), ".xls"),
        (zip(&[("content.xml", b"<a/>"), ("META-INF/manifest.xml", b"<a/>")]), ".ods"),
        (zip(&[("[Content_Types].xml", b"<a/>"), ("xl/workbook.bin", b"\0")]), ".xlsb"),
        (create_zip(CompressionMethod::Stored, 14), "compression method"),
    ] {
        ingest("--flights", bytes).is_refused(&[name]);
    }
}

#[test]
fn the_files_of_one_path_share_one_decompression_allowance() {
    // Each is 50 MiB, within the allowance by itself. The carrier column is padded with spaces.
    let (header, rows) = BTS.split_once('\n').unwrap();
    let padded_rows = rows.replace("DL", &format!("DL{}", " ".repeat(1 << 19)));
    let file = [gzip(format!("{header}\n")), gzip(padded_rows).repeat(100)].concat();
    let entries = ["a.gz", "b.gz", "c.gz"].map(|name| (name, &file[..]));
    let desk = Desk::new();
    desk.put("zip", zip(&entries));
    for (name, bytes) in entries {
        desk.put(&format!("directory/{name}"), bytes);
    }
    assert_eq!(desk.ingest("--flights directory/a.gz").rows(), CLEAN);
    for path in ["zip", "directory"] {
        desk.ingest(&format!("--flights {path}")).is_refused(&["decompresses past the limit"]);
    }
}

/// Runs `ingest --flights input` in a shell, between the commands `before` and `after`.
#[cfg(target_os = "linux")]
fn run_in_shell(desk: &Desk, before: &str, after: &str) -> String {
    let script = format!("{before} && \"$0\" ingest --flights input && {after}");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_offblock")]).current_dir(desk.0.path());
    let output = shell.env("RAYON_NUM_THREADS", "2").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_zip_directory_is_read_once() {
    const ENTRY_COUNT: usize = 300;
    let names = Vec::from_fn(ENTRY_COUNT, |index| format!("{index:0800}.csv"));
    let desk = Desk::new();
    desk.put("input", zip(&Vec::from_iter(names.iter().map(|it| (&it[..], BTS.as_bytes())))));
    // A process's I/O counters include those of the children that it has waited for.
    let output = run_in_shell(&desk, "true", "cat /proc/$$/io");
    let counter = output.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap();
    // The directory alone is 250 kB.
    let bytes_per_entry = counter.parse::<usize>().unwrap() / ENTRY_COUNT;
    assert!(bytes_per_entry < 100_000, "{bytes_per_entry}");
    assert!(output.contains(&CLEAN.join("\n")));
}

#[cfg(target_os = "linux")]
#[test]
fn there_may_be_more_archives_than_file_descriptors() {
    let inner = zip(&[("a.csv", BTS.as_bytes())]);
    let outer = zip(&[("a.csv", BTS.as_bytes()), ("b.zip", &inner)]);
    let desk = Desk::new();
    for index in 0..50 {
        desk.put(&format!("input/{index}.zip"), &outer);
    }
    assert!(run_in_shell(&desk, "ulimit -n 32", "true").contains(&CLEAN.join("\n")));
}
