//! Training networks with Burn, on the CPU or a GPU: the layers, and mini-batch descent.

mod checkpoint;
mod descent;
mod examples;
mod flat;
#[cfg(feature = "gpu")]
mod gpu;
pub mod layers;
pub mod primitives;
mod processor;
mod table;

use burn::module::Module;
use burn::tensor::Tensor;
pub use checkpoint::Checkpoint;
pub use descent::{Descent, Loss, Objective, Optimiser};
pub use examples::Examples;
pub use processor::Processor;

/// A network's outputs for a batch of input rows. It must copy nothing from the host, since a GPU
/// records one step's work and then repeats it.
pub trait Network: Module {
    fn forward(&self, rows: Tensor<2>) -> Tensor<2>;

    /// An estimate of the intermediate values that back-propagation holds for one row.
    fn estimate_activation_count(&self) -> usize;
}
