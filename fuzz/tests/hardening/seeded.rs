//! Each target of the fuzzer, on its samples and on seeded mutations of them.

use offblock_fuzz::Target;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::panic::catch_unwind;

/// Many of the mutations must be accepted, and many refused, or they show little.
fn survives(name: &str, mutations: usize) {
    let (target, random) = (Target::named(name).unwrap(), &mut StdRng::seed_from_u64(1));
    let samples = (target.samples)();
    let check = |input: &[u8]| {
        catch_unwind(|| (target.check)(input)).unwrap_or_else(|_| {
            let path = format!("{}/{name}-fault", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, input).unwrap();
            panic!("the input is in {path}")
        })
    };
    let refused = Vec::from_iter((0..samples.len()).filter(|&at| !check(&samples[at])));
    // Without the feature `formats`, the table reader refuses three.
    assert!(refused.len() <= if name == "table" { 3 } else { 0 }, "the samples {refused:?}");
    let mutated = samples.iter().cycle().take(mutations).map(|it| target.mutated(it, random));
    let accepted = mutated.filter(|input| check(input)).count();
    assert!((mutations / 20..mutations * 19 / 20).contains(&accepted), "{accepted} accepted");
}

#[test]
fn model() {
    survives("model", 5000);
}

#[test]
fn link() {
    survives("link", 20_000);
}

#[test]
fn state() {
    survives("state", 5000);
}

#[test]
fn lightgbm() {
    survives("lightgbm", 3000);
}

#[test]
fn table() {
    survives("table", 3000);
}
