//! Sets `cfg(dsp)` for a Cortex-M with the DSP extension and a floating-point unit, as stable Rust
//! has no `cfg` for that extension.

mod dsp_detection;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(dsp, armv8m)");
    let target = std::env::var("TARGET").unwrap_or_default();
    let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if target.starts_with("thumbv8m") {
        println!("cargo::rustc-cfg=armv8m");
    }
    if dsp_detection::has_dsp(&target, flags.split('\x1f')) {
        println!("cargo::rustc-cfg=dsp");
    }
}
