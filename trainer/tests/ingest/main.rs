//! The readers and `offblock ingest`, given files as people have them.

mod containers;
mod flights;
mod real_data;
mod spellings;
mod tables;
mod weather;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const OUR_HEADER: &str = "carrier,flight,tail,origin,dest,scheduled_departure,actual_departure,\
    scheduled_arrival,actual_arrival,status";

/// Three flights as BTS has them, and as `ingest` prints them.
const BTS: &str = "\
FL_DATE,OP_UNIQUE_CARRIER,TAIL_NUM,OP_CARRIER_FL_NUM,ORIGIN,DEST,CRS_DEP_TIME,DEP_TIME,DEP_DELAY,\
CRS_ARR_TIME,ARR_TIME,ARR_DELAY,CANCELLED,DIVERTED,CRS_ELAPSED_TIME
2019-07-02,DL,N1ZZ,1206,ATL,MIA,0905,0902,-3.00,1105,1055,-10.00,0.00,0.00,120.00
2019-07-21,9E,N2ZZ,1,LAX,JFK,2345,1710,1045.00,0805,0121,1036.00,0.00,0.00,320.00
2019-07-21,UA,,33,ORD,DEN,1200,,,1330,,,1.00,0.00,150.00
";
const CLEAN: [&str; 3] = [
    "DL,1206,N1ZZ,ATL,MIA,2019-07-02T13:05Z,2019-07-02T13:02Z,2019-07-02T15:05Z,2019-07-02T14:55Z,flown",
    "UA,33,,ORD,DEN,2019-07-21T17:00Z,,2019-07-21T19:30Z,,cancelled",
    "9E,1,N2ZZ,LAX,JFK,2019-07-22T06:45Z,2019-07-23T00:10Z,2019-07-22T12:05Z,2019-07-23T05:21Z,flown",
];

/// A temporary folder to run the command in.
struct Desk(TempDir);

/// What the command printed.
struct Run {
    is_success: bool,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offblock"));
        command.current_dir(self.0.path()).arg("ingest").args(arguments.split_whitespace());
        command.env("RUST_BACKTRACE", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        // A command that refuses its input may close the pipe before all is written.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { is_success: output.status.success(), out, err }
    }

    fn ingest(&self, arguments: &str) -> Run {
        self.pipe(arguments, &[])
    }
}

/// Runs `ingest` with `arguments` and then the name of a file that holds `bytes`.
fn ingest(arguments: &str, bytes: impl AsRef<[u8]>) -> Run {
    with_recipe("", arguments, bytes)
}

fn with_recipe(recipe: &str, arguments: &str, bytes: impl AsRef<[u8]>) -> Run {
    let desk = Desk::new();
    desk.put("recipe.toml", recipe);
    desk.put("input", bytes);
    desk.ingest(&format!("--recipe recipe.toml {arguments} input"))
}

impl Run {
    /// The lines under the header.
    #[track_caller]
    fn rows(&self) -> Vec<&str> {
        assert!(self.is_success, "{}", self.err);
        self.out.lines().skip(1).collect()
    }

    #[track_caller]
    fn says(&self, words: &[&str]) -> &Self {
        for word in words {
            assert!(self.err.contains(word), "`{word}` is not in: {}", self.err);
        }
        self
    }

    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        assert!(!self.is_success && self.out.is_empty(), "{}{}", self.out, self.err);
        assert!(self.err.starts_with("error: ") && !self.err.contains("backtrace"), "{}", self.err);
        self.says(words);
    }
}
