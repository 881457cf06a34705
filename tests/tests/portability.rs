//! What the code assumes about targets for which the tests are not compiled.

#[path = "../../runtime/dsp_detection.rs"]
mod dsp_detection;

use offblock_tests::repository;
use std::path::{Path, PathBuf};

#[test]
fn the_dsp_extension_is_used_only_where_the_target_or_the_flags_declare_it() {
    const ARMV8M: &str = "thumbv8m.main-none-eabihf";
    for (target, flags, expected) in [
        ("thumbv7em-none-eabihf", "", true),
        ("thumbv7em-none-eabi", "", false),
        ("thumbv6m-none-eabi", "", false),
        ("thumbv8m.main-none-eabi", "-Ctarget-cpu=cortex-m33", false),
        ("armv7-unknown-linux-gnueabihf", "-Ctarget-feature=+dsp", false),
        (ARMV8M, "", false),
        (ARMV8M, "-Ctarget-cpu=cortex-m33", true),
        (ARMV8M, "-C target-cpu=cortex-m55", true),
        (ARMV8M, "--codegen=target-feature=+fp64,+dsp", true),
        (ARMV8M, "-Ctarget-feature=-dsp -Ctarget-cpu=cortex-m33", false),
        (ARMV8M, "-Ctarget-feature=+dsp,-dsp -Ctarget-feature=+fp64", false),
        (ARMV8M, "-Ctarget-cpu=cortex-m33 -Ctarget-cpu=generic", false),
    ] {
        assert_eq!(dsp_detection::has_dsp(target, flags.split(' ')), expected, "{target} {flags}");
    }
}

fn list_rust_files(directory: &Path) -> Vec<PathBuf> {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let nested_paths =
        paths.flat_map(|path| if path.is_dir() { list_rust_files(&path) } else { vec![path] });
    nested_paths.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

fn is_unix_condition(line: &str) -> bool {
    let conditions = ["unix", "target_os = \"linux\""];
    line.contains("cfg(") && !line.contains("not(") && conditions.iter().any(|it| line.contains(it))
}

/// Whether a Unix `cfg` applies to the last of `lines`. It relies on rustfmt's indentation.
fn is_unix_only(lines: &[&str]) -> bool {
    let mut scope_indent = usize::MAX;
    let mut is_in_attributes = false;
    for line in lines.iter().rev().filter(|line| !line.is_empty()) {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        if code.starts_with('#') || code.starts_with("//") {
            if (is_in_attributes || code.starts_with("#!")) && is_unix_condition(code) {
                return true;
            }
        } else {
            is_in_attributes = indent < scope_indent && !code.starts_with(')');
            if is_in_attributes {
                scope_indent = indent;
            }
        }
    }
    false
}

/// Whether a sibling file declares the module at `path` under a Unix `cfg`.
fn is_unix_module(path: &Path) -> bool {
    let declaration = format!("mod {};", path.file_stem().unwrap().display());
    ["main.rs", "lib.rs", "mod.rs"].into_iter().any(|name| {
        let source = std::fs::read_to_string(path.with_file_name(name)).unwrap_or_default();
        let lines: Vec<_> = source.lines().collect();
        let index = lines.iter().position(|line| line.ends_with(&declaration));
        index.is_some_and(|index| is_unix_only(&lines[..=index]))
    })
}

#[test]
fn unix_interfaces_are_used_only_under_a_cfg() {
    let module_path = ["os", "unix"].join("::");
    let directories = ["tests/src", "tests/tests", "trainer/src", "trainer/tests"];
    let mut violations = Vec::new();
    for path in directories.into_iter().flat_map(|name| list_rust_files(&repository(name))) {
        let source = std::fs::read_to_string(&path).unwrap();
        let lines: Vec<_> = source.lines().collect();
        for index in (0..lines.len()).filter(|&index| lines[index].contains(&module_path)) {
            if !is_unix_only(&lines[..=index]) && !is_unix_module(&path) {
                violations.push(format!("{}:{}", path.display(), index + 1));
            }
        }
    }
    assert!(violations.is_empty(), "{module_path} needs #[cfg(unix)] at {violations:#?}");
}
