//! `offblock display` as a user runs it, against an emulated display on a pseudo-terminal.

use offblock_tests::{offblock, refuses, repository, samples, succeeds};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

fn display(folder: &Path, arguments: &str) -> Command {
    let mut command = offblock(folder);
    command.arg("display").args(arguments.split(' ')).stdin(Stdio::null());
    command
}

fn feed(folder: &Path, arguments: &str, lines: &str) -> Command {
    std::fs::write(folder.join("lines"), lines).unwrap();
    let mut command = display(folder, &format!("feed gate.obm {arguments}"));
    command.stdin(std::fs::File::open(folder.join("lines")).unwrap());
    command
}

/// A folder with a gate model of a small state, which is quick to send.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let model = samples::gate_with(|capacity| (capacity.legs, capacity.trends) = (50, 200));
    std::fs::write(folder.path().join("gate.obm"), model.bytes()).unwrap();
    folder
}

struct Emulated(Child);

impl Drop for Emulated {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The example lines in the manual.
fn documented_lines() -> String {
    let manual = std::fs::read_to_string(repository("docs/display.md")).unwrap();
    let lines: Vec<_> = manual.lines().filter(|line| line.starts_with("{\"event\"")).collect();
    assert!(lines.len() >= 10);
    lines.join("\n")
}

#[test]
fn an_empty_display_is_updated_and_fed_over_a_serial_port() {
    let folder = folder();
    let here = folder.path();
    succeeds(&mut display(here, "keygen --out hall"));
    succeeds(&mut display(here, "sign gate.obm --key hall.key --out gate.obp"));
    let mut emulate = display(here, "emulate --key hall.pub --minutes 15");
    let (mut emulated, mut port) =
        (Emulated(emulate.stdout(Stdio::piped()).spawn().unwrap()), String::new());
    BufReader::new(emulated.0.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
    let port = format!("--port {}", port.trim());
    let tick = r#"{"event":"tick"}"#;
    refuses(&mut feed(here, &format!("{port} --airport JFK"), tick), "offblock display update");

    succeeds(&mut display(here, &format!("update gate.obp {port}")));
    let status = succeeds(&mut display(here, &format!("status {port}")));
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    assert_eq!(status["models"].as_array().unwrap().len(), 1);
    // The signature's check is the deepest that the stack goes.
    assert!(status["free_stack"].as_u64().unwrap() >= 2048, "{status}");
    println!("{status}");

    let arguments = format!("{port} --airport JFK --recorded --picture fed.png");
    succeeds(&mut feed(here, &arguments, &documented_lines()));
    succeeds(&mut feed(
        here,
        "--airport jfk --recorded --picture own.png --board stm32f405",
        &documented_lines(),
    ));
    let read = |name: &str| std::fs::read(here.join(name)).unwrap();
    assert!(read("fed.png") == read("own.png"));

    // Live, the computer's clock takes over, and the state is kept without being asked for.
    succeeds(&mut feed(here, &format!("{port} --airport JFK"), tick));
    assert_eq!(here.join("offblock").read_dir().unwrap().count(), 1);
    succeeds(&mut display(here, &format!("picture {port} --out live.png")));
    assert!(read("live.png") != read("fed.png"));
}

#[test]
fn a_port_in_use_is_refused_without_disturbing_its_session() {
    use offblock::display::{Link, Serial, image};
    use offblock::emulator::{Board, Emulator};
    let directory = folder();
    let image = image::build(Board::Mps2, None, None).unwrap();
    let (_emulator, port) = Emulator::start_on_port(Board::Mps2, &image).unwrap();
    let mut link = Link::new(Serial::open(&port, None).unwrap());
    link.hello().unwrap();
    let build_command =
        |arguments| display(directory.path(), &format!("{arguments} --port {}", port.display()));
    for arguments in ["status", "picture --out p.png", "feed gate.obm --airport JFK"] {
        refuses(&mut build_command(arguments), "the port is in use");
    }
    link.order(offblock_airport::link::Request::Clear).unwrap();
    drop(link);
    succeeds(&mut build_command("status"));
}

#[test]
fn a_bad_line_is_named_and_the_feed_goes_on() {
    let flight = r#""carrier":"DL","flight":2,"origin":"JFK","dest":"LAX""#;
    let lines = [
        ("not json".into(), "expected"),
        (r#"{"event":"landed"}"#.into(), "use schedule, off_block"),
        (r#"{"event":"tick","when":"now"}"#.into(), "unknown field `when`"),
        (r#"{"event":"tick","at":"2013-12-10T06:00Z"}"#.into(), "--recorded"),
        (r#"{"event":"tick","at":"2999-01-01T00:00Z"}"#.into(), "in the future"),
        (format!(r#"{{"event":"off_block",{flight}}}"#), "`scheduled_departure` is missing"),
        (
            format!(r#"{{"event":"off_block",{flight},"scheduled_departure":"2013-12-10 14:00"}}"#),
            "with its zone",
        ),
        (r#"{"event":"metar","report":"fine"}"#.into(), "not a METAR"),
        (r#"{"event":"show","screen":"tower"}"#.into(), "none of the models"),
        ("[".repeat(100_000), "longer than"),
    ];
    let text: String = lines.iter().map(|(line, _)| format!("{line}\r\n")).collect();
    let (folder, text) = (folder(), text + "\n{\"event\":\"Tick\"}\n");
    let output = feed(folder.path(), "--airport JFK --picture p.png", &text).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    for (number, (_, cause)) in (1..).zip(&lines) {
        let warning = said.lines().find(|line| line.contains(&format!("line {number} is skipped")));
        assert!(warning.is_some_and(|warning| warning.contains(cause)), "{cause}: {said}");
    }
    assert!(said.contains("display: INFO showing the Gate screen"), "{said}");
    assert!(said.contains("10 of the feed's lines") && !output.status.success(), "{said}");
    assert!(folder.path().join("p.png").is_file());
}

#[test]
fn mistakes_are_refused_and_nothing_is_overwritten() {
    let folder = folder();
    let here = folder.path();
    succeeds(&mut display(here, "keygen --out hall"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&here.join("hall.key").metadata().unwrap()) & 0o77,
        0
    );
    let large = samples::gate_with(|capacity| capacity.legs = 8000);
    std::fs::write(here.join("large.obm"), large.bytes()).unwrap();
    let kept = ["hall.key", "gate.obm"].map(|name| std::fs::read(here.join(name)).unwrap());
    for (arguments, cause) in [
        ("keygen --out hall.key", "exists already"),
        ("sign gate.obm --key hall.pub --out x", "private key"),
        ("sign gate.obm --key hall.key --out hall.key", "also an input"),
        ("sign gate.obm gate.obm --key hall.key --out x", "each for another forecast"),
        ("image gate.obm --key hall.key --out x", "public key"),
        ("image large.obm --key hall.pub --out x", "bytes of RAM"),
        ("update gate.obm --port hall.key", "offblock display sign"),
        ("status --port hall.key", "as a serial port"),
        ("feed gate.obm", "--airport"),
        ("feed gate.obm --airport JFK --flight 12", "carrier and number"),
        ("feed gate.obm --airport JFK --state hall.key", "holds a key"),
        ("feed gate.obm --airport JFK --state gate.obm", "not a saved feed"),
        ("feed gate.obm --airport JFK --picture gate.obm", "also an input"),
    ] {
        refuses(&mut display(here, arguments), cause);
    }
    assert!(kept == ["hall.key", "gate.obm"].map(|name| std::fs::read(here.join(name)).unwrap()));
    assert!(!here.join("x").exists());
    succeeds(&mut display(here, "image gate.obm --key hall.pub --out x"));
    assert_eq!(here.join("x").metadata().unwrap().len(), 1 << 20);
}
