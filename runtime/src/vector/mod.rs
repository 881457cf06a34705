//! The primitives that an instruction set supplies. Operators are written once over [`Vector`],
//! and [`Isa`] picks the implementation. The portable one defines what each primitive means.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
#[cfg(dsp)]
#[allow(unsafe_code)]
mod dsp;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[allow(unsafe_code)]
mod neon;
mod portable;
#[allow(unsafe_code)]
mod products;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[allow(unsafe_code)]
mod wasm;

use crate::format::LINE;
pub(crate) use portable::Portable;
pub(crate) use products::{Products, Quad, Runs, Tile, quads, quads_mut, unpack};

// What every processor of the target has. A microcontroller or a web page holds no other code.
cfg_select! {
    all(target_arch = "wasm32", target_feature = "simd128") => {
        const BASE: (wasm::Simd128, &str) = (wasm::Simd128, "simd128");
    }
    _ => {
        const BASE: (Portable, &str) = (Portable, if cfg!(dsp) { "dsp" } else { "portable" });
    }
}

/// The most byte lanes of any instruction set. Tables of bytes are followed by this many
/// readable bytes, so that a whole vector can be loaded anywhere in them.
pub(crate) const WIDEST: usize = 64;

/// A proof that the processor has an instruction set, and that set's primitives.
pub(crate) trait Vector: Products {
    /// Lanes of 8 bits: 1, or a power of two from 16 to [`WIDEST`].
    const BYTES: usize;
    type Bytes: Copy;
    /// Sixteen `i16`s.
    type Shorts: Copy;

    /// Runs `kernel` as a function of its own, so that operators share one copy of it.
    fn run(self, kernel: impl Kernel) -> Option<()>;

    fn splat(self, x: f32) -> Self::Floats;
    /// The first values of `from`. Lanes past its end are zero.
    fn load(self, from: &[f32]) -> Self::Floats;
    /// Stores as many lanes as `to` has room for.
    fn store(self, to: &mut [f32], x: Self::Floats);
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn div(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn abs(self, x: Self::Floats) -> Self::Floats;
    /// `a` where it is less than `b`, otherwise `b`.
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a` where it is greater than `b`, otherwise `b`.
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn nan_to_zero(self, x: Self::Floats) -> Self::Floats;
    /// Two to the power n, given n + [`crate::math::ROUNDER`] for n from -126 to 127.
    fn power_of_two(self, rounded: Self::Floats) -> Self::Floats;

    /// How many of `keys` are less than `key`. They are sorted, and the last is not less.
    fn count_below(self, keys: &[i32; LINE], key: i32) -> usize;
    fn splat_byte(self, x: u8) -> Self::Bytes;
    fn load_bytes(self, from: &[u8]) -> Option<Self::Bytes>;
    fn store_bytes(self, to: &mut [u8], x: Self::Bytes) -> Option<()>;
    /// Replaces each index below `entries` with that entry of `table`; others become anything.
    fn look_up(self, table: &[u8], entries: usize, indices: &mut [Self::Bytes; 4]) -> Option<()>;
    /// `mid` where `leaf` is `first` and `rank` is above `threshold` (as `i8`s), otherwise `leaf`.
    fn descend(self, leaf: Self::Bytes, split: Split<Self::Bytes>) -> Self::Bytes;

    fn load_shorts(self, from: &[Quad; 4]) -> Self::Shorts;
    fn to_quads(self, x: Self::Shorts) -> [Quad; 4];
    fn max_shorts(self, a: Self::Shorts, b: Self::Shorts) -> Self::Shorts;

    /// Whether it has the butterflies of Winograd's convolution. They need unpacked weights of
    /// 16 bits, and in WebAssembly they are slower than the products that they save.
    const BUTTERFLIES: bool = false;
    /// The wrapping sums, and the differences.
    fn butterfly_shorts(self, _: Self::Shorts, _: Self::Shorts) -> Option<[Self::Shorts; 2]> {
        None
    }
    /// The same of weights.
    fn butterfly_weights(self, _: Self::Weights, _: Self::Weights) -> Option<[Self::Weights; 2]> {
        None
    }
    /// The same of sums.
    fn butterfly_sums(self, _: Self::Sums, _: Self::Sums) -> Option<[Self::Sums; 2]> {
        None
    }
}

/// One split of a tree in each lane, with the rank that it tests.
pub(crate) struct Split<Bytes> {
    pub rank: Bytes,
    pub threshold: Bytes,
    pub first: Bytes,
    pub mid: Bytes,
}

/// Work that runs on any instruction set. `run`, and all that it calls with the vector, must be
/// `#[inline(always)]`: only then is it compiled for that set.
pub(crate) trait Kernel {
    fn run<V: Vector>(self, v: V) -> Option<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Base,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon(neon::Neon<false>),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Sdot(neon::Neon<true>),
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Choice);

impl Isa {
    /// What any processor of the target has: plain Rust, but with the DSP extension on a
    /// Cortex-M that has it, and with SIMD in WebAssembly that is built with `simd128`.
    pub const PORTABLE: Self = Self(Choice::Base);

    /// The sets that this processor has, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let choices = [
            Some(Choice::Base),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Choice::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Choice::Avx512),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Some(Choice::Neon(neon::Neon::ALWAYS)),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            neon::Neon::detect().map(Choice::Sdot),
        ];
        choices.into_iter().flatten().map(Self)
    }

    /// The fastest of them.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self::PORTABLE)
    }

    /// The set's name, in lower case.
    pub fn name(self) -> &'static str {
        match self.0 {
            Choice::Base => BASE.1,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => "avx512",
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Neon(_) => "neon",
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Sdot(_) => "neon-sdot",
        }
    }

    /// Whether it has vectors, and so gains from taking a block of rows at once.
    pub(crate) fn takes_blocks(self) -> bool {
        self.0 != Choice::Base || cfg!(target_feature = "simd128")
    }

    #[inline(always)]
    pub(crate) fn run(self, kernel: impl Kernel) -> Option<()> {
        match self.0 {
            Choice::Base => BASE.0.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(v) => v.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(v) => v.run(kernel),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Neon(v) => v.run(kernel),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Sdot(v) => v.run(kernel),
        }
    }
}

/// [`Vector::load`] for four lanes without masks.
#[cfg(any(target_feature = "neon", target_feature = "simd128"))]
#[inline(always)]
fn first_four(from: &[f32]) -> [f32; 4] {
    let some = || [0, 1, 2, 3].map(|lane| from.get(lane).copied().unwrap_or_default());
    from.first_chunk().copied().unwrap_or_else(some)
}

/// [`Vector::store`], likewise.
#[cfg(any(target_feature = "neon", target_feature = "simd128"))]
#[inline(always)]
fn store_four(to: &mut [f32], x: [f32; 4]) {
    match to {
        [] => {}
        [a] => *a = x[0],
        [a, b] => [*a, *b] = [x[0], x[1]],
        [a, b, c] => [*a, *b, *c] = [x[0], x[1], x[2]],
        [a, b, c, d, ..] => [*a, *b, *c, *d] = x,
    }
}

/// Declares primitives that are one expression of intrinsics each.
#[allow(unused_macros)]
macro_rules! primitives {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` exists only where the processor has these instructions, and a body
            // that touches memory first takes a slice of the length that it touches.
            unsafe { $body }
        }
    )*};
}
#[allow(unused_imports)]
use primitives;
