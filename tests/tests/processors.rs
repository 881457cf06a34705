//! Every operator gives the host's bits on processors that the host is not.

use offblock::emulator::{self, Processor};
use offblock::model_file::evaluate;
use offblock::specimens;
use offblock_runtime::Isa;

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Runs every specimen on `processor`, which must pick exactly these instruction `sets`.
fn gives_the_hosts_bits(processor: Processor, sets: &[&str]) {
    static SPECIMENS: std::sync::LazyLock<Vec<specimens::Specimen>> =
        std::sync::LazyLock::new(specimens::all);
    for specimen in &*SPECIMENS {
        let portable = specimen.file.model().with_isa(Isa::PORTABLE);
        let expected = bits(&evaluate(&portable, &specimen.rows).unwrap());
        let ways = processor.evaluate(specimen.file.bytes(), &specimen.rows).unwrap();
        let singly = ways.iter().filter_map(|(way, _)| way.strip_suffix("/single"));
        assert_eq!(Vec::from_iter(singly), sets);
        for (way, emulated) in ways {
            assert!(bits(&emulated.outputs) == expected, "{} on {way}", specimen.name);
        }
    }
}

#[test]
fn a_cortex_m4_gives_the_hosts_bits() {
    gives_the_hosts_bits(Processor::CortexM4, &["dsp"]);
}

#[test]
fn a_cortex_m55_uses_the_dsp_extension_and_gives_the_hosts_bits() {
    gives_the_hosts_bits(Processor::CortexM55, &["dsp"]);
}

#[test]
fn a_cortex_m0_gives_the_hosts_bits() {
    gives_the_hosts_bits(Processor::CortexM0, &["portable"]);
}

#[test]
fn risc_v_gives_the_hosts_bits() {
    gives_the_hosts_bits(Processor::RiscV, &["portable"]);
}

#[test]
fn neon_gives_the_hosts_bits_and_uses_sdot_only_where_it_exists() {
    gives_the_hosts_bits(Processor::CortexA72, &["portable", "neon"]);
    gives_the_hosts_bits(Processor::CortexA76, &["portable", "neon", "neon-sdot"]);
}

#[test]
fn webassembly_simd_gives_the_hosts_bits() {
    gives_the_hosts_bits(Processor::WebAssembly, &["simd128"]);
}

#[test]
fn avx_512_gives_the_hosts_bits() {
    if !cfg!(target_arch = "x86_64") || Isa::best().name() == "avx512" {
        return offblock_tests::skip("Bochs is only for an x86-64 host that lacks AVX-512");
    }
    gives_the_hosts_bits(Processor::IceLake, &["portable", "avx2", "avx512"]);
}

/// `docs/architecture.md` states this bound.
#[test]
fn a_profile_accounts_for_the_instructions_and_the_stack_stays_within_4_kib() {
    for specimen in specimens::all() {
        let (name, row) = (&specimen.name, &specimen.rows[..specimen.graph.inputs]);
        let profile = emulator::profile(specimen.file.bytes(), row).unwrap();
        assert_eq!(profile.steps.len(), specimen.file.model().steps().count(), "{name}");
        let between = profile.instructions - profile.steps.iter().sum::<u64>();
        let allowed = 2_000 * profile.steps.len() + 5 * profile.outputs.len();
        assert!(between < allowed as u64, "{name}: {between} instructions are in no step");
        assert!((512..=4096).contains(&profile.stack_bytes), "{name}: {}", profile.stack_bytes);
    }
}

#[test]
fn instructions_are_counted_alike_over_several_runs_and_wraps_of_the_timer() {
    let file = offblock_tests::samples::gate();
    let row = file.model().self_test_vectors().next().unwrap().0;
    let [one, many] =
        [1, 4100].map(|rows| emulator::evaluate(file.bytes(), &row.repeat(rows)).unwrap());
    assert_eq!(many.outputs, one.outputs.repeat(4100));
    assert!(one.instructions > 5_000, "too few to wrap the timer");
    assert!(one.instructions.abs_diff(many.instructions) < 100, "{one:?} {}", many.instructions);
}
