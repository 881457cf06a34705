//! Winograd's F(2×2, 3×3): a square of four results from 16 products a channel, where their windows
//! take 36. The weights are scaled by four so that no step divides, and the sums stay exact.

use super::{Factors, Panels, Sweep};
use crate::format::LINE;
use crate::vector::{Kernel, Quad, Tile, Vector};
use bytemuck::{Zeroable, must_cast, must_cast_slice};

/// The products for a square, for one channel and one output. They are numbered column by column.
const TERMS: usize = 16;
/// Squares that are multiplied together.
const SQUARES: usize = 4;
/// The most quads in a pixel. The stack holds 2.5 KiB for each.
const MOST_QUADS: usize = 16;
/// Four inputs of less than this size add up within 16 bits, and leave a sum room to be quadrupled.
/// The compiler keeps what it calibrates on below half of it.
const BOUND: u16 = 1 << 13;

/// Four pixels of a row.
type Strip = heapless::Vec<Quad, { 4 * MOST_QUADS }>;
/// The same above or below an image.
static PADDING: [Quad; 4 * MOST_QUADS] = [Quad([0; 4]); _];

/// For each term and square, 16 channels of the transformed inputs.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Inputs([[[Quad; 4]; SQUARES]; TERMS]);

/// A whole convolution.
pub(super) struct Squares<'a>(pub Sweep<'a>, pub Panels<'a>);

impl Kernel for Squares<'_> {
    #[inline(always)]
    fn run<V: Vector>(self, v: V) -> Option<()> {
        // Images of one channel and of 16 have their own copies, in which every length is known.
        match self.0.quads {
            1 => self.of_quads(v, 1),
            4 => self.of_quads(v, 4),
            quads => self.of_quads(v, quads),
        }
    }
}

impl Squares<'_> {
    #[inline(always)]
    fn of_quads<V: Vector>(mut self, v: V, quads: usize) -> Option<()> {
        self.0.quads = quads.min(MOST_QUADS);
        match V::LANES {
            LINE => self.0.squares::<V, 1, 1, { 4 * MOST_QUADS }>(v, self.1),
            8 => self.0.squares::<V, 1, 2, { 8 * MOST_QUADS }>(v, self.1),
            _ => self.0.squares::<V, 2, 2, { 16 * MOST_QUADS }>(v, self.1),
        }
    }
}

/// An array of an expression's value for each of these numbers. A compiler might leave a loop as
/// it is, and its vectors in memory.
macro_rules! unrolled {
    ($at:ident in [$($number:literal),*] => $body:expr) => {
        [$({ let $at: usize = $number; $body }),*]
    };
}

/// Three weights as four.
#[inline(always)]
fn spread<V: Vector>(v: V, [a, b, c]: [V::Weights; 3]) -> Option<[V::Weights; 4]> {
    let [sum, difference] = v.butterfly_weights(v.butterfly_weights(a, c)?[0], b)?;
    Some([v.butterfly_weights(a, a)?[0], sum, difference, v.butterfly_weights(c, c)?[0]])
}

/// Four inputs as the four that those weights multiply.
#[inline(always)]
fn mix<V: Vector>(v: V, [a, b, c, d]: [V::Shorts; 4]) -> Option<[V::Shorts; 4]> {
    let [sum, difference] = v.butterfly_shorts(c, b)?;
    Some([v.butterfly_shorts(a, c)?[1], sum, difference, v.butterfly_shorts(b, d)?[1]])
}

/// Their four products as twice the two results.
#[inline(always)]
fn fold<V: Vector>(v: V, [a, b, c, d]: [V::Sums; 4]) -> Option<[V::Sums; 2]> {
    let [sum, difference] = v.butterfly_sums(b, c)?;
    Some([v.butterfly_sums(sum, a)?[0], v.butterfly_sums(difference, d)?[1]])
}

/// A panel's factors for quadrupled sums, unless a scale is too small to be quartered exactly.
#[inline(always)]
fn quartered(panel: &[[u32; LINE]]) -> Option<Factors> {
    let [scales, biases, residual_scales]: Factors = must_cast(*panel.first_chunk::<3>()?);
    let quarters = scales.map(|scale| scale / 4.0);
    let exact = (0..LINE).fold(true, |exact, at| exact & (quarters[at] * 4.0 == scales[at]));
    exact.then_some([quarters, biases, residual_scales])
}

impl Sweep<'_> {
    /// Whether this method is exact on these images, and faster.
    #[inline(always)]
    pub(super) fn suits_winograd(&self, mut panels: Panels) -> bool {
        let [down, across] = self.axes.map(|axis| match (axis.size, axis.stride, axis.places()) {
            (3, 1, places @ 2..) => places.div_ceil(2),
            _ => 0,
        });
        let shifted = |bits, &x: &u16| bits | x.wrapping_add(BOUND);
        // Filling part of a line of outputs is slow enough to take most of the gain.
        let least = if self.canvas.channels.is_multiple_of(LINE) { 16 } else { 128 };
        let squares = self.images * down * across;
        squares >= SQUARES
            && squares * self.quads >= least
            && self.quads <= MOST_QUADS
            && panels.all(|panel| quartered(panel).is_some())
            && must_cast_slice(self.source).iter().fold(0, shifted) < 2 * BOUND
    }

    /// Computes every output, as `GROUPS` groups of `VECTORS` vectors for each panel. A vector
    /// has four columns of terms for each quad, and there is room for `COLUMNS` in all.
    #[inline(always)]
    fn squares<V: Vector, const GROUPS: usize, const VECTORS: usize, const COLUMNS: usize>(
        mut self,
        v: V,
        panels: Panels,
    ) -> Option<()> {
        let (quads, [height, width]) = (self.quads, self.axes.map(|axis| axis.places()));
        let mut inputs = heapless::Vec::<_, { MOST_QUADS / 4 }>::new();
        inputs.resize(quads.div_ceil(4), Inputs::zeroed()).ok()?;
        let (inputs, mut spare) = (inputs.get_mut(..quads.div_ceil(4))?, Default::default());

        for panel in panels {
            let (factors, lines, outputs) = (quartered(panel)?, panel.get(3..)?, self.width());
            let mut weights = heapless::Vec::<_, COLUMNS>::new();
            transform_weights(v, lines, quads, &mut weights)?;
            let weights = weights.as_flattened().as_chunks().0.as_chunks().0.as_chunks().0;
            let (mut image, mut row, mut column) = (0, 0, 0);
            while image < self.images {
                let (mut corners, mut count) = ([(0, false, false); SQUARES], 0);
                while count < SQUARES && image < self.images {
                    self.transform_inputs(v, [image, row, column], &mut spare, inputs, count)?;
                    let first = (image * height + row) * width + column;
                    corners[count] = (first, column + 1 < width, row + 1 < height);
                    (count, column) = (count + 1, column + 2);
                    if column >= width {
                        (row, column) = (row + 2, 0);
                    }
                    if row >= height {
                        (image, row) = (image + 1, 0);
                    }
                }
                let mut sums = heapless::Vec::<_, TERMS>::new();
                for term in 0..TERMS {
                    let mut groups = [[[v.zero_sums(); VECTORS]; SQUARES]; GROUPS];
                    for (group, sums) in groups.iter_mut().enumerate() {
                        *sums = multiply::<V, GROUPS, VECTORS>(
                            v,
                            weights.get(..quads)?,
                            inputs,
                            term,
                            group,
                        )?;
                    }
                    sums.push(groups).ok()?;
                }
                for (square, &(first, right, below)) in corners.iter().enumerate().take(count) {
                    let pixels = [
                        Some(first),
                        right.then_some(first + 1),
                        below.then_some(first + width),
                        (right && below).then_some(first + width + 1),
                    ];
                    let results = transform_sums(v, sums.first_chunk()?, square)?;
                    self.finish(v, &factors, outputs, &results, pixels)?;
                }
            }
            self.channel += LINE;
        }
        Some(())
    }

    /// Makes one square's terms of the 4×4 pixels under it, given the place of its first result.
    #[inline(always)]
    fn transform_inputs<V: Vector>(
        &self,
        v: V,
        [image, row, column]: [usize; 3],
        spare: &mut [Strip; 4],
        inputs: &mut [Inputs],
        square: usize,
    ) -> Option<()> {
        let ([down, across], quads) = (self.axes, self.quads);
        let (top, left) = (row.wrapping_sub(down.before), column.wrapping_sub(across.before));
        let length = 3 * quads + quads.next_multiple_of(4);
        // A strip may run over into the row before or after. Those columns are zeroed below.
        let first = (image * down.length).wrapping_add(top).wrapping_mul(across.length);
        let mut spare = spare.iter_mut();
        let strips = unrolled!(row in [0, 1, 2, 3] => {
            let pixel = first.wrapping_add(left).wrapping_add(row * across.length);
            let (start, spare) = (pixel.wrapping_mul(quads), spare.next()?);
            // Any image has fewer than 2^32 quads. Within those, one comparison finds a strip.
            let within = start as u32 as usize;
            if top.wrapping_add(row) >= down.length {
                PADDING.get(..length)?
            } else if let Some(strip) = self.source.get(within..within.wrapping_add(length)) {
                strip
            } else {
                overhang(self.source, start, length, spare).get(..length)?
            }
        });
        for (line, Inputs(terms)) in inputs.iter_mut().enumerate() {
            let columns = unrolled!(column in [0, 1, 2, 3] => {
                let mut pixels = unrolled!(row in [0, 1, 2, 3] => {
                    v.load_shorts(strips[row].get(column * quads + 4 * line..)?.first_chunk()?)
                });
                if left.wrapping_add(column) >= across.length {
                    pixels = [v.load_shorts(&Zeroable::zeroed()); 4];
                }
                mix(v, pixels)?
            });
            unrolled!(row in [0, 1, 2, 3] => {
                let mixed = mix(v, unrolled!(column in [0, 1, 2, 3] => columns[column][row]))?;
                unrolled!(column in [0, 1, 2, 3] => {
                    terms[4 * column + row][square % SQUARES] = v.to_quads(mixed[column]);
                })
            });
        }
        Some(())
    }
}

/// `length` quads from `start` on, which may have wrapped below zero, where not all of them exist.
#[cold]
fn overhang<'a>(source: &[Quad], start: usize, length: usize, strip: &'a mut Strip) -> &'a [Quad] {
    strip.clear();
    for at in 0..length {
        _ = strip.push(source.get(start.wrapping_add(at)).map_or(Quad([0; 4]), |&quad| quad));
    }
    strip
}

/// Makes the terms of a panel's `lines`, which hold `quads` for each of the nine taps.
#[inline(always)]
fn transform_weights<V: Vector>(
    v: V,
    lines: &[[u32; LINE]],
    quads: usize,
    columns: &mut heapless::VecView<[V::Weights; 4]>,
) -> Option<()> {
    for quad in 0..quads {
        let taps = unrolled!(row in [0, 1, 2] => unrolled!(column in [0, 1, 2] => {
            lines.get((3 * row + column) * quads + quad)?
        }));
        for lane in (0..LINE).step_by(V::LANES) {
            let rows = unrolled!(row in [0, 1, 2] => spread(v, unrolled!(column in [0, 1, 2] => {
                v.load_weights(taps[row][column].get(lane..)?)?
            }))?);
            unrolled!(column in [0, 1, 2, 3] => {
                columns.push(spread(v, unrolled!(row in [0, 1, 2] => rows[row][column]))?).ok()?
            });
        }
    }
    Some(())
}

/// The products of each square's inputs and a group of the `weights` of each quad, for one term.
#[inline(always)]
fn multiply<V: Vector, const GROUPS: usize, const VECTORS: usize>(
    v: V,
    weights: &[[[[V::Weights; TERMS]; VECTORS]; GROUPS]],
    inputs: &[Inputs],
    term: usize,
    group: usize,
) -> Option<Tile<V, SQUARES, VECTORS>> {
    let (mut sums, (lines, rest)) = ([[v.zero_sums(); VECTORS]; SQUARES], weights.as_chunks::<4>());
    let (term, group) = (term % TERMS, group % GROUPS);
    for (weights, Inputs(terms)) in lines.iter().zip(inputs) {
        unrolled!(quad in [0, 1, 2, 3] => add_quad(v, &mut sums, &weights[quad][group], &terms[term], term, quad));
    }
    for (quad, weights) in rest.iter().enumerate() {
        add_quad(v, &mut sums, &weights[group], &inputs.get(lines.len())?.0[term], term, quad % 4);
    }
    Some(sums)
}

#[inline(always)]
fn add_quad<V: Vector, const VECTORS: usize>(
    v: V,
    sums: &mut Tile<V, SQUARES, VECTORS>,
    weights: &[[V::Weights; TERMS]; VECTORS],
    squares: &[[Quad; 4]; SQUARES],
    term: usize,
    quad: usize,
) {
    for (sums, inputs) in sums.iter_mut().zip(squares) {
        for (sum, weights) in sums.iter_mut().zip(weights) {
            *sum = v.settled(v.dot(*sum, weights[term], &inputs[quad]));
        }
    }
}

/// Four times the sums of one square's pixels, row by row.
#[inline(always)]
fn transform_sums<V: Vector, const GROUPS: usize, const VECTORS: usize>(
    v: V,
    terms: &[[Tile<V, SQUARES, VECTORS>; GROUPS]; TERMS],
    square: usize,
) -> Option<[[[V::Sums; VECTORS]; GROUPS]; 4]> {
    let mut pixels = [[[v.zero_sums(); VECTORS]; GROUPS]; 4];
    for at in 0..GROUPS * VECTORS {
        let (group, vector) = (at / VECTORS, at % VECTORS);
        let rows = unrolled!(row in [0, 1, 2, 3] => fold(v, unrolled!(column in [0, 1, 2, 3] => {
            terms[4 * column + row][group][square % SQUARES][vector]
        }))?);
        for column in 0..2 {
            [pixels[column][group][vector], pixels[2 + column][group][vector]] =
                fold(v, unrolled!(row in [0, 1, 2, 3] => rows[row][column]))?;
        }
    }
    Some(pixels)
}
