//! What the tests in `tests/` share: the command, the data, and a display that runs on the host.

pub mod hosted;
pub mod nor_flash;
pub mod samples;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A path from the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The command that `./x` built, to be run in `folder`.
pub fn offblock(folder: &Path) -> Command {
    let test = std::env::current_exe().expect("a test has a path");
    // Cargo's layout below the profile's directory is not stable, so search upwards for it.
    let name = format!("offblock{}", std::env::consts::EXE_SUFFIX);
    let program =
        test.ancestors().map(|directory| directory.join(&name)).find(|path| path.is_file());
    let program = program.expect("the offblock executable is missing: run ./x test");
    let mut command = Command::new(program);
    command.current_dir(folder).env("XDG_STATE_HOME", folder);
    command
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).expect("the output is text")
}

/// Runs a command that must fail, without a panic, with a message that has `cause` in it.
#[track_caller]
pub fn refuses(command: &mut Command, cause: &str) {
    let Output { status, stderr, .. } = command.output().expect("the command starts");
    let message = String::from_utf8_lossy(&stderr);
    assert!(matches!(status.code(), Some(1 | 2)), "{command:?} ended with {status}: {message}");
    assert!(message.contains(cause), "{command:?} does not say `{cause}`: {message}");
}

/// Compares `picture` with `docs/screens/NAME.png`, which `OFFBLOCK_REDRAW=1` first rewrites.
#[track_caller]
pub fn assert_matches_screenshot(picture: &offblock::display::Picture, name: &str) {
    let path = repository(&format!("docs/screens/{name}.png"));
    if std::env::var_os("OFFBLOCK_REDRAW").is_some() {
        picture.save(&path).unwrap();
    }
    let expected_pixels = lodepng::decode24_file(&path).unwrap().buffer;
    let expected_bytes = expected_pixels.iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]);
    assert!(expected_bytes.eq(picture.rgb()), "{name} is not as in {}", path.display());
}

/// Says that a test is skipped, where the test runner does not hide it.
pub fn skip(reason: &str) {
    use std::io::Write;
    let name = std::thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(std::io::stderr(), "SKIPPED {name}: {reason}");
}
