//! Sets of operators, for [`Model::load_only`](crate::Model::load_only). Combine them with `|`.

/// Decision trees, in either encoding: all that a `gate` model or an imported LightGBM model needs.
pub const FOREST: u32 = 1;
/// Fully connected layers: all that a `ga-bp` model needs.
pub const DENSE: u32 = 1 << 1;
/// GRUs and LSTMs.
pub const RECURRENT: u32 = 1 << 2;
/// Graph mixing.
pub const MIX: u32 = 1 << 3;
/// Self-attention.
pub const ATTENTION: u32 = 1 << 4;
/// Convolution and pooling, and the rounding of images for them.
pub const IMAGE: u32 = 1 << 5;
/// Softmax, join, blend, multiply, add and transpose.
pub const ELEMENTWISE: u32 = 1 << 6;
/// Every operator.
pub const ALL: u32 = u32::MAX;
