//! Gives the target that `FUZZ_TARGET` names to libFuzzer. Where `FUZZ_CORPUS` names a folder, it
//! first writes the target's samples there.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use offblock_fuzz::{TARGETS, Target};
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    Target::named(&env::var("FUZZ_TARGET").unwrap_or_default()).unwrap_or_else(|| {
        eprintln!("error: the targets are {}", TARGETS.map(|target| target.name).join(", "));
        process::exit(2)
    })
});

fn write_samples(folder: &Path) {
    for (number, sample) in (TARGET.samples)().iter().enumerate() {
        fs::write(folder.join(format!("sample-{number}")), sample).expect("the corpus is writable");
    }
}

fuzz_target!(
    init: {
        if let Some(folder) = env::var_os("FUZZ_CORPUS") {
            write_samples(folder.as_ref());
        }
    },
    |input: &[u8]| {
        (TARGET.check)(input);
    }
);

fuzz_mutator!(|input: &mut [u8], length: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(input, length, most);
    }
    let mut new = TARGET.mutated(&input[..length], &mut StdRng::seed_from_u64(seed.into()));
    new.truncate(most);
    input[..new.len()].copy_from_slice(&new);
    new.len()
});
