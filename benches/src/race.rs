//! Times contenders in turn on the same rows, once their outputs are seen to agree.

use anyhow::{Result, ensure};
use std::ops::Range;

const ROUNDS: usize = 9;
/// A sample repeats a pass until it has lasted this many nanoseconds.
const SHORTEST_SAMPLE: f64 = 4e6;

/// Rows, and how they are divided among calls.
#[derive(Clone, Copy)]
pub struct Calls<'a> {
    pub rows: &'a [f32],
    /// Values in an input row.
    pub inputs: usize,
    /// Values in an output row.
    pub outputs: usize,
    /// Rows in a call. It divides their number.
    pub together: usize,
}

impl Calls<'_> {
    pub fn count(self) -> usize {
        self.rows.len() / self.inputs
    }

    /// The rows of each call.
    pub fn each(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count()).step_by(self.together).map(move |first| first..first + self.together)
    }
}

/// Makes all the calls, and fills the output rows.
pub type Pass<'a> = Box<dyn FnMut(&mut [f32]) -> Result<()> + 'a>;

/// How near to offblock's outputs a peer's must be.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// No difference is above this share of an output's range.
    OfRange(f64),
    /// Their root mean square is at most this share of the outputs' standard deviation.
    OfDeviation(f64),
}

impl Tolerance {
    /// The two have rows of `width` outputs.
    pub fn check(self, ours: &[f32], theirs: &[f32], width: usize) -> Result<()> {
        ensure!(ours.len() == theirs.len(), "it gives another number of outputs");
        ensure!(theirs.iter().all(|x| x.is_finite()), "it gives an output that is not finite");
        let differences = ours.iter().zip(theirs).map(|(&a, &b)| f64::from(a - b).abs());
        let ours = || ours.iter().map(|&x| f64::from(x));
        let (share, most) = match self {
            Self::OfRange(most) => {
                let share = |output| {
                    let values = || ours().skip(output).step_by(width);
                    let range =
                        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
                    differences.clone().skip(output).step_by(width).fold(0.0, f64::max) / range
                };
                ((0..width).map(share).fold(0.0, f64::max), most)
            }
            Self::OfDeviation(most) => {
                let mean = ours().sum::<f64>() / theirs.len() as f64;
                let spread: f64 = ours().map(|x| (x - mean).powi(2)).sum();
                ((differences.map(|x| x * x).sum::<f64>() / spread).sqrt(), most)
            }
        };
        ensure!(share <= most, "it differs by {:.2}%, past {}%", share * 100.0, most * 100.0);
        Ok(())
    }
}

/// Nanoseconds of processor time that this process has had. Unlike the wall clock's, they leave
/// out other programs, and would count a peer's second thread.
#[allow(unsafe_code)]
fn now() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The nanoseconds that `work` takes. What it returns is dropped afterwards.
pub fn once<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let (start, _kept) = (now(), work()?);
    Ok(now() - start)
}

/// The nanoseconds of a pass, over enough of them to outweigh the clock and the cold caches.
pub fn repeated(pass: &mut Pass, outputs: &mut [f32]) -> Result<f64> {
    let (mut spent, mut passes) = (0.0, 0);
    while spent < SHORTEST_SAMPLE {
        let more = passes.max(1);
        spent += once(|| (0..more).try_for_each(|_| pass(outputs)))?;
        passes += more;
    }
    Ok(spent / f64::from(passes))
}

/// Each contender's median sample. They take turns, so that all meet the same disturbances.
pub fn medians<C>(
    contenders: &mut [C],
    mut sample: impl FnMut(&mut C) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for _ in 0..ROUNDS {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push(sample(contender)?);
        }
    }
    let median = |mut all: Vec<f64>| *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    Ok(samples.into_iter().map(median).collect())
}
