//! The other runtimes, each called through its C interface or as compiled code.

mod lightgbm;
mod lleaves;
mod onnx_runtime;
mod tl2cgen;
mod tract;

use crate::cases::Case;
use crate::race::{Calls, Pass, Tolerance};
use crate::workshop::Workshop;
use anyhow::Result;
use libloading::Library;
use offblock::graph::{Boosted, Operation};
use onnx_runtime::OnnxRuntime;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The runtimes that evaluate only trees.
pub const FOR_TREES: [&str; 3] = ["lleaves", "TL2cgen", "LightGBM"];
/// Those that read ONNX.
pub const FOR_ONNX: [&str; 3] = ["ONNX Runtime", "ONNX Runtime, int8", "tract"];

/// The limit of `offblock validate` for a forest.
pub const SAME_TREES: Tolerance = Tolerance::OfRange(0.001);
/// Its limit for a network.
const SAME_NETWORK: Tolerance = Tolerance::OfDeviation(0.03);
/// ONNX Runtime rounds activations to 8 bits, which loses much more than our 16.
const COARSER_NETWORK: Tolerance = Tolerance::OfDeviation(0.3);

/// Opens a model's file, ready for some calls.
pub type Open<'a> = Box<dyn Fn(Calls<'a>) -> Result<Pass<'a>> + 'a>;

/// A runtime with one of its settings. Of several with one name, the fastest counts.
pub struct Contender<'a> {
    pub name: &'static str,
    pub tolerance: Tolerance,
    pub open: Open<'a>,
}

/// Evaluates one ensemble with one output on some of the rows.
type Part<'a> = Box<dyn FnMut(Range<usize>, &mut [f64]) -> Result<()> + 'a>;

/// A function of a library that stays loaded.
///
/// # Safety
/// `F` must be its type.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller knows the type, and the pointer cannot outlive the library.
    Ok(*unsafe { library.get(name.as_bytes()) }?)
}

/// Loads a library for good: the peers have threads and exit handlers that unloading would break.
fn load(path: &Path) -> Result<&'static Library> {
    // SAFETY: it is a peer's own library, or one that a peer compiled.
    Ok(Box::leak(Box::new(unsafe { Library::new(path) }?)))
}

/// A contender that takes each call through every ensemble. It has a file for each.
fn in_parts<'a>(
    name: &'static str,
    parts: &'a [Boosted],
    files: Vec<PathBuf>,
    open: impl Fn(&Path, Calls<'a>) -> Result<Part<'a>> + 'a,
) -> Contender<'a> {
    let open: Open = Box::new(move |calls| {
        let mut opened: Vec<Part> =
            files.iter().map(|file| open(file, calls)).collect::<Result<_>>()?;
        let mut sums = vec![0.0; calls.together];
        Ok(Box::new(move |outputs| {
            for rows in calls.each() {
                for (output, (evaluate, part)) in opened.iter_mut().zip(parts).enumerate() {
                    evaluate(rows.clone(), &mut sums)?;
                    for (row, &sum) in rows.clone().zip(&sums) {
                        // LightGBM's models leave the initial score to their caller.
                        let base = part.base.map(|base| calls.rows[row * calls.inputs + base]);
                        outputs[row * parts.len() + output] = sum as f32 + base.unwrap_or(0.0);
                    }
                }
            }
            Ok(())
        }))
    });
    Contender { name, tolerance: SAME_TREES, open }
}

/// The peers' libraries, loaded before anything is timed.
pub struct Peers<'w> {
    workshop: &'w Workshop,
    lightgbm: &'static Library,
    onnx_runtime: OnnxRuntime,
    tract: tract::Tract,
}

impl<'w> Peers<'w> {
    pub fn new(workshop: &'w Workshop) -> Result<Self> {
        let library = |folder, start| load(&workshop.library(folder, start)?);
        Ok(Self {
            workshop,
            lightgbm: library("lightgbm/lib", "lib_lightgbm.so")?,
            onnx_runtime: OnnxRuntime::new(library("onnxruntime/capi", "libonnxruntime.so")?)?,
            tract: tract::Tract::new(library("tract", "tract.cpython")?)?,
        })
    }

    /// Those of [`FOR_TREES`], if the case is a forest.
    pub fn for_trees<'a>(&'a self, case: &'a Case) -> Result<Vec<Contender<'a>>> {
        let Some(parts) = case.forest() else { return Ok(Vec::new()) };
        let text = |part: &Boosted| {
            // LightGBM's Python package adds this line, and lleaves requires it.
            let text = format!("{}\npandas_categorical:null\n", part.ensemble.text);
            self.workshop.file("model.txt", text.as_bytes())
        };
        let texts: Vec<PathBuf> = parts.iter().map(text).collect::<Result<_>>()?;
        let compiled = |compile: &dyn Fn(&Path) -> Result<PathBuf>| {
            // A library for each, so that repeated trees share no cache line and no branch's history.
            let own = |(part, text): (usize, &PathBuf)| {
                let library = compile(text)?;
                self.workshop.kept("part.so", (part, &library), |copy| {
                    Ok(_ = std::fs::copy(&library, copy)?)
                })
            };
            texts.iter().enumerate().map(own).collect::<Result<Vec<_>>>()
        };
        let mut all = Vec::new();
        for &block in lleaves::blocks(parts[0].ensemble.trees.len()) {
            let files = compiled(&|text| lleaves::compile(self.workshop, text, block))?;
            all.push(in_parts(FOR_TREES[0], parts, files, lleaves::open));
        }
        let files = compiled(&|text| tl2cgen::compile(self.workshop, text, case))?;
        all.push(in_parts(FOR_TREES[1], parts, files, tl2cgen::open));
        let open = |text: &Path, calls| lightgbm::open(self.lightgbm, text, calls);
        all.push(in_parts(FOR_TREES[2], parts, texts, open));
        Ok(all)
    }

    /// Those of [`FOR_ONNX`] that can run the case. Without `optimised`, ONNX Runtime opens a
    /// file sooner and runs it slower.
    pub fn for_onnx<'a>(&'a self, case: &'a Case, optimised: bool) -> Result<Vec<Contender<'a>>> {
        let (float, graph) = (self.workshop.export(&case.model)?, &case.model.training.graph);
        let session = |name, tolerance, file: PathBuf| Contender {
            name,
            tolerance,
            open: Box::new(move |calls| self.onnx_runtime.open(&file, optimised, calls)),
        };
        if case.forest().is_some() {
            return Ok(vec![session(FOR_ONNX[0], SAME_TREES, float)]);
        }
        let (rows, settings) =
            (self.workshop.rows(&case.rows)?, serde_json::json!({ "width": graph.inputs }));
        let int8 = self.workshop.prepare("quantise.onnx", &[&float, &rows], settings)?;
        let mut all = vec![
            session(FOR_ONNX[0], SAME_NETWORK, float.clone()),
            session(FOR_ONNX[1], COARSER_NETWORK, int8),
        ];
        let operations = || graph.nodes.iter().map(|node| &node.operation);
        // tract lacks ONNX's `TreeEnsembleRegressor`.
        if !operations().any(|operation| matches!(operation, Operation::Forest(_))) {
            let recurrent = operations().any(|it| matches!(it, Operation::Recurrent(_)));
            let open: Open = Box::new(move |calls| self.tract.open(&float, recurrent, calls));
            all.push(Contender { name: FOR_ONNX[2], tolerance: SAME_NETWORK, open });
        }
        Ok(all)
    }
}

/// A path as C takes it.
fn c_path(path: &Path) -> Result<std::ffi::CString> {
    Ok(std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?)
}

/// A peer's object, which is released when this is dropped.
struct Owned<T>(*mut T, Box<dyn Fn(*mut T)>);

impl<T> Owned<T> {
    /// The object that `create` puts where its argument points.
    fn new(
        create: impl FnOnce(*mut *mut T) -> Result<()>,
        release: impl Fn(*mut T) + 'static,
    ) -> Result<Self> {
        let mut pointer = std::ptr::null_mut();
        create(&mut pointer)?;
        Ok(Self(pointer, Box::new(release)))
    }

    fn get(&self) -> *mut T {
        self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        (self.1)(self.0);
    }
}
