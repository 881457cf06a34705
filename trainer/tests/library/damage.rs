//! Model files that are cut short, altered or from the future.

use offblock::model_file::ModelFile;
use offblock::specimens;
use offblock_fuzz::fixtures;
use offblock_runtime::format::WEIGHTS_AT;
use offblock_runtime::{Error, Model};

fn small() -> ModelFile {
    specimens::all().swap_remove(1).file
}

fn refusal(bytes: &[u8]) -> Error {
    ModelFile::new(bytes).err().expect("the file is refused").downcast().unwrap()
}

#[test]
fn the_header_has_its_specified_bytes() {
    let file = small();
    let bytes = file.bytes();
    let mut crc = flate2::Crc::new();
    crc.update(&bytes[12..]);
    assert_eq!(bytes[..8], *b"OBM\0\x01\0\0\0");
    assert_eq!(bytes[8..12], crc.sum().to_le_bytes());
    assert_eq!(bytes[12..16], (bytes.len() as u32).to_le_bytes());
    // A line of centres, gains, scales, biases and weights; eight vectors of two; a line of slack.
    assert_eq!(bytes[16..20], (5 * 16 + 16 + 16u32).to_le_bytes());
    let structure = [
        &b"\x08specimen\x01\x01\x00\x00\x08\x01"[..], // kind, inputs, outputs, names, work, blocks
        b"\x12\x00\x01\x01\x01\x00\x00", // 18 bytes: dense, 1 vector, 1 by 1 at 0, identity
        b"\x01\x00\x01\x00\x00\x00\x01\x00\x01\x00\x00\x08", // its sources, target and scratch
        b"\x50\x10\x00\x00",             // self-test, application, provenance
    ];
    assert_eq!(bytes[WEIGHTS_AT + 112 * 4..], structure.concat());
}

#[test]
fn every_truncation_and_every_flipped_bit_is_refused() {
    let mut files = fixtures();
    files.sort_by_key(|file| file.bytes().len());
    for file in [&small(), &files[0], &files[1]] {
        let mut bytes = file.bytes().to_vec();
        for length in 1..bytes.len() {
            assert!(refusal(&bytes[..length]).to_string().contains("truncated"), "{length}");
        }
        for bit in 0..bytes.len() * 8 {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert!(ModelFile::new(&bytes).is_err(), "{bit}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
        bytes.push(0);
        assert!(matches!(refusal(&bytes), Error::Length { .. }));
    }
}

#[test]
fn other_files_newer_formats_and_misalignment_are_named() {
    let file = small();
    assert_eq!(refusal(b"carrier,flight\n"), Error::NotAModel);
    assert_eq!(refusal(b""), Error::NotAModel);
    let mut newer = file.bytes().to_vec();
    newer[4] = 2;
    assert!(refusal(&newer).to_string().contains("newer"));

    let mut words = vec![0u32; newer.len()];
    let shifted = &mut bytemuck::cast_slice_mut(&mut words)[1..=newer.len()];
    shifted.copy_from_slice(file.bytes());
    assert_eq!(Model::load(shifted).err(), Some(Error::Misaligned));
}
