//! Where networks train: on the CPU, or on a GPU through Vulkan or Metal.

use anyhow::Result;
use burn::tensor::Device;

/// The CPU, which is the default, or a GPU.
#[derive(Clone, Debug, Default)]
pub struct Processor {
    gpu: Option<(Device, String)>,
}

impl Processor {
    /// The fastest GPU, or why there is none to train on. A process can open it only once.
    pub fn gpu() -> Result<Self> {
        #[cfg(feature = "gpu")]
        return super::gpu::open().map(|gpu| Self { gpu: Some(gpu) });
        #[cfg(not(feature = "gpu"))]
        anyhow::bail!(
            "this build cannot train on a GPU: install it with `--features gpu`, or use --device cpu"
        )
    }

    /// `cpu`, or the card and its interface.
    pub fn name(&self) -> &str {
        self.gpu.as_ref().map_or("cpu", |(_, name)| name)
    }

    pub(crate) fn device(&self) -> Device {
        self.gpu.as_ref().map_or_else(Device::flex, |(device, _)| device.clone())
    }
}
