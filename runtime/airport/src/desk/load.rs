//! Lays a set of models out in a display's RAM. Models that see the same feed share one state.

use super::network::Issue;
use super::{Desk, MAX_MODELS, Past, Post, Watch};
use crate::{Capacity, Forecaster, State};
use core::fmt;
use offblock_runtime::Error;
use offblock_runtime::format::Header;

/// Why a set of models cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Unfit {
    /// A file does not load, or fails its self-test.
    Model(Error),
    /// There are none, too many, or two with one task.
    Choice,
    /// The RAM is too small.
    Memory {
        /// The bytes that the models need.
        needed: usize,
        /// The bytes of each bank.
        banks: [usize; 2],
    },
}

impl From<Error> for Unfit {
    fn from(error: Error) -> Self {
        Self::Model(error)
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(error) => error.fmt(out),
            Self::Choice => {
                write!(out, "a display takes 1 to {MAX_MODELS} models, each for another forecast")
            }
            Self::Memory { needed, banks: [first, second] } => write!(
                out,
                "the models need {needed} bytes of RAM, which do not fit the display's banks of \
                 {first} and {second}: train with --airport, or load fewer models"
            ),
        }
    }
}

impl core::error::Error for Unfit {}

impl<'a> Desk<'a> {
    /// Loads model files, lays out their states in two banks of RAM, and runs their self-tests.
    /// On an error the desk has no model. It loads in place, as it is large for a small stack.
    pub fn load(
        &mut self,
        files: impl Iterator<Item = Result<&'a [u8], Error>>,
        banks: [&'a mut [u32]; 2],
    ) -> Result<(), Unfit> {
        self.unload();
        self.fill(files, banks).inspect_err(|_| self.unload())
    }

    fn unload(&mut self) {
        self.posts.clear();
        self.watches.clear();
        self.free_words = 0;
        self.clear();
    }

    fn fill(
        &mut self,
        files: impl Iterator<Item = Result<&'a [u8], Error>>,
        mut banks: [&'a mut [u32]; 2],
    ) -> Result<(), Unfit> {
        for file in files {
            let (checksum, forecaster) = (Header::read(file?)?.checksum, Forecaster::load(file?)?);
            let is_twin = self.posts.iter().any(|post| post.task() == forecaster.setup().task);
            let post = Post { checksum, forecaster, issue: Issue::default() };
            self.posts.push(post).ok().filter(|_| !is_twin).ok_or(Unfit::Choice)?;
        }
        let work = self.posts.iter().map(|post| post.forecaster.work_words()).max();
        let work = work.ok_or(Unfit::Choice)?;
        let feeds = self.posts.iter().enumerate().filter_map(|(at, post)| {
            let mut sharing = self.posts.iter().enumerate().filter(|it| it.1.feed() == post.feed());
            let capacities = sharing.clone().map(|(_, post)| post.forecaster.setup().capacity);
            (sharing.next()?.0 == at).then_some((post.feed(), capacities.reduce(shared)?))
        });
        let words = feeds.clone().map(|(_, capacity)| capacity.words());
        let words = words.chain(self.posts.iter().map(Post::kept_words));
        let too_small = Unfit::Memory {
            needed: words.fold(work, usize::saturating_add).saturating_mul(4),
            banks: banks.each_ref().map(|bank| bank.len() * 4),
        };
        for (feed, capacity) in feeds {
            let state = State::in_banks(feed, capacity, &mut banks).ok_or(too_small)?;
            self.watches.push(Watch { state, past: Past::default() }).map_err(|_| Unfit::Choice)?;
        }
        let mut take = |words| banks.iter_mut().find_map(|bank| bank.split_off_mut(..words));
        self.work = take(work).ok_or(too_small)?;
        for post in &mut self.posts {
            let outputs = take(post.kept_words()).ok_or(too_small)?;
            post.issue.outputs = bytemuck::must_cast_slice_mut(outputs);
            post.forecaster.model().self_test(self.work)?;
        }
        self.free_words = banks.iter().map(|bank| bank.len()).sum();
        Ok(())
    }
}

/// Two models read the same flights and weather, but each has totals of its own.
fn shared(a: Capacity, b: Capacity) -> Capacity {
    Capacity { totals: a.totals.saturating_add(b.totals), ..a.combine(b, u32::max) }
}

impl Post<'_> {
    fn kept_words(&self) -> usize {
        self.forecaster.setup().network.map_or(0, |_| self.forecaster.model().outputs())
    }
}
