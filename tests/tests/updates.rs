//! An update leaves a display with whole models: the new ones, or on any failure the old.

use offblock::display::{Link, Models, signing};
use offblock::model_file::ModelFile;
use offblock_airport::link::package::{LINE, SECTOR, SLOT};
use offblock_airport::link::{PAYLOAD, Request};
use offblock_display::Slot;
use offblock_runtime::format;
use offblock_tests::hosted::Hosted;
use offblock_tests::nor_flash::{NorFlash, Power};
use offblock_tests::samples::{self, alone};

struct Keys {
    folder: tempfile::TempDir,
    public: [u8; 32],
}

impl Keys {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [_, public] = signing::generate(&folder.path().join("test")).unwrap();
        Self { public: signing::public_key(&public).unwrap(), folder }
    }

    fn sign(&self, file: &[u8]) -> Vec<u8> {
        let key = signing::private_key(&self.folder.path().join("test.key")).unwrap();
        [&signing::signature(&key, file)[..], file].concat()
    }

    fn boot(&self, slots: [NorFlash; 2]) -> Hosted {
        Hosted::boot(slots, self.public, Power::lasting(i64::MAX))
    }
}

/// Models that differ, but are all sound.
fn edition(number: u32) -> ModelFile {
    samples::gate_with(|capacity| capacity.legs += number)
}

fn flashed(file: ModelFile) -> [NorFlash; 2] {
    [Some(&alone(file)), None::<&Models>].map(NorFlash::new)
}

fn in_use(display: &Hosted) -> Vec<u32> {
    Link::new(display.clone()).hello().unwrap().models
}

fn update(display: &Hosted, package: &[u8]) -> anyhow::Result<Vec<u32>> {
    Ok(Link::new(display.clone()).update(package, |_| {})?.models)
}

#[test]
fn power_can_fail_at_every_erase_and_write() {
    // Both slots are full, so the update erases models that were once in use.
    let (keys, [old, new]) = (Keys::new(), [edition(1), edition(2)]);
    let display = keys.boot(flashed(edition(0)));
    update(&display, &keys.sign(old.bytes())).unwrap();
    let (before, package) = (display.switch_off(), keys.sign(new.bytes()));
    let erases = (LINE + package.len()).div_ceil(SECTOR);
    let last = (erases + package.len().div_ceil(PAYLOAD)) as i64;

    let mut outcomes = [0, 0];
    for cut in 0..=last {
        // The erases and the record decide which slot boots, so they are torn in many ways.
        let seeds = if cut < erases as i64 || cut == last { 0..16 } else { cut..cut + 1 };
        for seed in seeds {
            let mut slots = before.clone();
            slots.iter_mut().for_each(|slot| slot.seed = seed as u64);
            let display = Hosted::boot(slots, keys.public, Power::lasting(cut));
            assert_eq!(update(&display, &package).unwrap_err().to_string(), "the power failed");
            display.restart();
            let is_new = in_use(&display) == [new.checksum()];
            assert!(
                if is_new { cut == last } else { in_use(&display) == [old.checksum()] },
                "{cut}"
            );
            outcomes[usize::from(is_new)] += 1;
            if cut % 100 == 0 || cut == last {
                assert_eq!(update(&display, &package).unwrap(), [new.checksum()]);
            }
        }
    }
    assert!(outcomes[0] > 500 && outcomes[1] > 0, "{outcomes:?}");
    let display = Hosted::boot(before, keys.public, Power::lasting(last + 1));
    assert_eq!(update(&display, &package).unwrap(), [new.checksum()], "an operation was not cut");
}

#[test]
fn updates_alternate_between_the_slots_and_outlast_a_restart() {
    let keys = Keys::new();
    let display = keys.boot([None, None].map(NorFlash::new));
    assert!(in_use(&display).is_empty());
    for file in (1..5).map(edition) {
        assert_eq!(update(&display, &keys.sign(file.bytes())).unwrap(), [file.checksum()]);
        display.restart();
        assert_eq!(in_use(&display), [file.checksum()]);
    }
}

#[test]
fn a_bad_update_is_refused_and_the_old_model_stays() {
    let (keys, new) = (Keys::new(), edition(1));
    let mut changed = keys.sign(new.bytes());
    changed[5000] ^= 1;
    let mut altered = new.bytes().to_vec();
    let vector = format::WEIGHTS_AT + 4 * new.model().structure().self_test.at as usize;
    altered[vector + 4 * new.model().inputs()] ^= 1;
    format::seal(&mut altered);
    let greedy = samples::gate_with(|capacity| capacity.legs = 50_000);
    let cases = [
        (Keys::new().sign(new.bytes()), "not signed with its key"),
        ([&[0; LINE], new.bytes()].concat(), "not signed with its key"),
        (changed, "damaged"),
        (keys.sign(&new.bytes()[..9000]), "truncated"),
        (keys.sign(&altered), "self-test"),
        (keys.sign(greedy.bytes()), "bytes of RAM"),
        (keys.sign(&[]), "models, each for another forecast"),
        (keys.sign(&vec![1; SLOT]), "larger than a slot"),
    ];
    let display = keys.boot(flashed(edition(0)));
    for (package, cause) in cases {
        let refusal = update(&display, &package).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(in_use(&display), [edition(0).checksum()]);
        display.restart();
        assert_eq!(in_use(&display), [edition(0).checksum()]);
    }
    let keyless = Hosted::with(Some(&alone(edition(0))));
    let refusal = update(&keyless, &keys.sign(new.bytes())).unwrap_err().to_string();
    assert!(refusal.contains("without a public key"), "{refusal}");
}

#[test]
fn the_older_slot_cannot_be_changed_in_place_and_takes_over_from_a_damaged_one() {
    let keys = Keys::new();
    let display = keys.boot(flashed(edition(0)));
    update(&display, &keys.sign(edition(1).bytes())).unwrap();
    let mut link = Link::new(display.clone());
    link.hello().unwrap();
    for request in [Request::Write(100, &[0]), Request::Erase(1), Request::Commit(100)] {
        assert!(link.order(request).unwrap_err().to_string().contains("not erased"));
    }
    let mut slots = display.switch_off();
    assert!(slots[0].bytes() == flashed(edition(0))[0].bytes());
    slots[1].cells()[9000] ^= 4;
    let health = Link::new(keys.boot(slots)).hello().unwrap();
    assert_eq!(health.models, [edition(0).checksum()]);
    assert!(health.fault.unwrap().contains("checksum"));
}

#[test]
fn keys_and_signatures_are_those_of_rfc_8032_and_8410() {
    // The secret key of RFC 8032's first test, in RFC 8410's wrapping.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rfc.key");
    let label = "PRIVATE KEY-----";
    let text = "MC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLsLMREScVpezJpGXA7rAMcrn9g";
    std::fs::write(&path, format!("-----BEGIN {label}\r\n{text}\r\n-----END {label}\r\n")).unwrap();
    let signature = signing::signature(&signing::private_key(&path).unwrap(), &[]);
    assert_eq!(signature[..8], 0xe556_4300_c360_ac72_u64.to_be_bytes());
    assert_eq!(signature[56..], 0x6551_4143_8e7a_100b_u64.to_be_bytes());
}

#[test]
fn an_erase_that_leaves_a_worn_cell_stops_the_update() {
    let (keys, mut slots) = (Keys::new(), flashed(edition(0)));
    slots[1].worn = Some(SECTOR - 1);
    let display = keys.boot(slots);
    let fault = update(&display, &keys.sign(edition(1).bytes())).unwrap_err();
    assert!(format!("{fault:#}").contains("could not be erased"), "{fault:#}");
    assert_eq!(in_use(&display), [edition(0).checksum()]);
}
