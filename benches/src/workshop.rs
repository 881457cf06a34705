//! The folder of the installed peers, and the results of slow preparation that are kept in it.

use anyhow::{Context, Result, ensure};
use offblock::training::Trained;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Runs a program to its end. If it fails, the error holds what it said.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } =
        command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&stderr));
    Ok(stdout)
}

/// Where the programs are.
#[derive(clap::Args)]
pub struct Workshop {
    /// The Python environment that holds the peers
    #[arg(long, value_name = "FOLDER")]
    peers: PathBuf,
    /// The offblock command, built with its onnx feature
    #[arg(long, value_name = "FILE")]
    pub command: PathBuf,
}

impl Workshop {
    /// The native library in a folder of an installed package.
    pub fn library(&self, folder: &str, start: &str) -> Result<PathBuf> {
        let python =
            self.peers.join("lib").read_dir()?.next().context("no peer is installed")??;
        let files = python.path().join("site-packages").join(folder).read_dir()?.flatten();
        let mut found = files.filter(|file| file.file_name().to_string_lossy().starts_with(start));
        Ok(found.next().with_context(|| format!("{folder} lacks {start}"))?.path())
    }

    /// The file that `make` writes, in an empty folder, unless an earlier run kept one for `key`.
    pub fn kept(
        &self,
        name: &str,
        key: impl Hash,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let path = self.peers.join(format!("{:016x}-{name}", hasher.finish()));
        if !path.exists() {
            let folder = tempfile::tempdir_in(&self.peers)?;
            make(&folder.path().join(name))?;
            std::fs::rename(folder.path().join(name), &path)?;
        }
        Ok(path)
    }

    /// A file that holds `bytes`.
    pub fn file(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.kept(name, bytes, |path| Ok(std::fs::write(path, bytes)?))
    }

    /// A file that holds rows, as `prepare.py` reads them.
    pub fn rows(&self, rows: &[f32]) -> Result<PathBuf> {
        self.file("rows.f32", bytemuck::cast_slice(rows))
    }

    /// The result of a step of `prepare.py`. Its name is the step's, with an extension.
    pub fn prepare(
        &self,
        name: &str,
        files: &[&Path],
        settings: serde_json::Value,
    ) -> Result<PathBuf> {
        let (step, settings) = (name.split('.').next().unwrap_or(name), settings.to_string());
        let names = Vec::from_iter(files.iter().map(|file| file.file_name()));
        self.kept(name, (names, &settings), |result| {
            eprintln!("  preparing, for this and later runs: {step} {settings}");
            let mut python = Command::new(self.peers.join("bin/python"));
            python.args(["benches/peers/prepare.py", step]).arg(result).args(files).arg(&settings);
            run(&mut python).map(drop)
        })
    }

    /// A model's float original, as `offblock export` writes it.
    pub fn export(&self, model: &Trained) -> Result<PathBuf> {
        self.kept("model.onnx", model.file.bytes(), |onnx| {
            let path = onnx.with_extension("obm");
            model.write(&path)?;
            run(Command::new(&self.command).arg("export").arg(path).arg("--out").arg(onnx))
                .map(drop)
        })
    }
}
