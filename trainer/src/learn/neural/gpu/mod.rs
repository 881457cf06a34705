//! Opening a GPU, and repeating a training step on it. Our networks are so small that launching
//! kernels costs more than running them, so one step is recorded and then played back.

mod kernels;
mod lstm;
pub mod operations;

use anyhow::{Context, Result, ensure};
use burn::tensor::wgpu::wgpu::DeviceType;
use burn::tensor::{Device, Tensor, capture};

/// With this variable set, a Vulkan driver that runs on the CPU counts as a GPU. It is for tests.
const SOFTWARE: &str = "OFFBLOCK_SOFTWARE_GPU";
/// Kernels that are sent to the card together.
const KERNELS_AT_ONCE: usize = 256;

/// The fastest GPU, with its name.
pub fn open() -> Result<(Device, String)> {
    const NONE: &str = "no GPU with a Vulkan or Metal driver was found; use --device cpu";
    let (device, setup) =
        Device::wgpu_options().tasks_max(KERNELS_AT_ONCE).init_with_setup().context(NONE)?;
    let card = setup.adapter.get_info();
    ensure!(
        card.device_type != DeviceType::Cpu || std::env::var_os(SOFTWARE).is_some(),
        "{NONE}: {} only imitates one",
        card.name
    );
    Ok((device, format!("{} ({:?})", card.name, card.backend)))
}

/// The one kernel that runs beside recordings, and so is sent at once.
fn overwrite((target, value): (&Tensor<1>, &Tensor<1>)) {
    operations::overwrite(target.clone(), value.clone());
    target.device().flush().expect("the GPU takes work");
}

/// `step`, recorded at the first call.
///
/// While a recording lives, launch nothing else. It can fill CubeCL 0.11's cache of kernel
/// arguments, which then frees the arguments of a kernel that is queued but not yet sent.
pub fn recorded(
    step: impl Fn(Tensor<1>, Tensor<1>) -> Tensor<1> + Copy,
) -> impl FnMut(Tensor<1>, Tensor<1>) -> Tensor<1> {
    let mut recording = None;
    move |first, second| {
        let (arguments, graph) = recording.get_or_insert_with(|| {
            let arguments =
                [&first, &second].map(|like| Tensor::empty(like.dims(), &like.device()));
            arguments.iter().zip([&first, &second]).for_each(overwrite);
            let [first, second] = arguments.clone();
            (arguments, capture(&first.device(), move || step(first.clone(), second.clone())))
        });
        arguments.iter().zip([&first, &second]).for_each(overwrite);
        // SAFETY: the graph owns its arguments and its result. All else that it reads is borrowed
        // by `step`, which this closure cannot outlive, and only this thread touches any of it.
        #[allow(unsafe_code)]
        unsafe { graph.replay() }.clone()
    }
}
