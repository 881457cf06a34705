//! The part of the build script that decides whether the target has the DSP extension.

/// The Armv8-M processors for which the compiler itself emits DSP instructions.
const DSP_PROCESSORS: [&str; 6] =
    ["cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85", "star-mc1"];

/// Whether code for `target`, compiled with rustc's `flags`, may use the DSP extension and the
/// floating-point unit. In Armv8-M the extension is optional, so the flags must declare it.
pub fn has_dsp<'a>(target: &str, flags: impl IntoIterator<Item = &'a str>) -> bool {
    let is_armv7em = target.starts_with("thumbv7em-");
    let is_armv8m = target.starts_with("thumbv8m.main-");
    let mut processor = "";
    let mut explicit_feature = None;
    for flag in flags {
        let option = flag.trim_start_matches("-C").trim_start_matches("--codegen=");
        match option.split_once('=') {
            Some(("target-cpu" | "target_cpu", name)) => processor = name,
            Some(("target-feature" | "target_feature", features)) => {
                let last = features.rsplit(',').find(|feature| matches!(*feature, "+dsp" | "-dsp"));
                explicit_feature = last.map(|feature| feature == "+dsp").or(explicit_feature);
            }
            _ => {}
        }
    }
    (is_armv7em || is_armv8m)
        && target.ends_with("eabihf")
        && explicit_feature.unwrap_or(is_armv7em || DSP_PROCESSORS.contains(&processor))
}
