//! Selects the STM32F405's clock source. The internal RC oscillator (HSI) drifts with temperature
//! by more than a UART tolerates, so the crystal (HSE) is used if it starts.
//!
//! The core and the buses run at [`CORE_HERTZ`] from either source.

/// The frequency of the core and the buses, and the nominal frequency of the HSI.
pub const CORE_HERTZ: u32 = 16_000_000;
/// The number of crystal periods that [`ClockControl::measure_crystal`] times.
pub const MEASURED_PERIODS: u32 = 31 * 8;

/// The supported crystals. They are far enough apart for the HSI to distinguish them.
const CRYSTAL_MEGAHERTZ: [u32; 3] = [8, 12, 16];
const HSI_TOLERANCE_PERCENT: u32 = 5;
/// A crystal typically starts in 2 ms, and the PLL locks sooner.
const READY_TIMEOUT_MS: u32 = 100;

/// The clock registers. It is a trait so that a test can simulate a crystal, which QEMU lacks.
pub trait ClockControl {
    /// Switches the HSE on.
    fn enable_crystal(&mut self);
    /// Whether the HSE is stable.
    fn is_crystal_ready(&self) -> bool;
    /// Returns the HSI cycles in [`MEASURED_PERIODS`] of the HSE, or `None` on a timeout.
    fn measure_crystal(&mut self) -> Option<u16>;
    /// Switches the PLL on, with the HSE as its input.
    fn enable_pll(&mut self, settings: PllSettings);
    /// Whether the PLL has locked.
    fn is_pll_ready(&self) -> bool;
    /// Makes half the PLL's output the clock of the core and the buses.
    fn select_pll(&mut self);
    /// Switches the PLL and the HSE off.
    fn disable_crystal(&mut self);
    /// Waits for at least one millisecond.
    fn delay_millisecond(&mut self);
}

/// The PLL's factors. Its output is its input / `m` × `n` / `p`.
#[derive(Clone, Copy, Debug)]
pub struct PllSettings {
    /// The input divider, which must give 1 to 2 MHz.
    pub m: u8,
    /// The multiplier, which must give 192 to 432 MHz.
    pub n: u16,
    /// The output divider, which must give at least 24 MHz.
    pub p: u8,
    /// The divider for USB, which must give at most 48 MHz.
    pub q: u8,
}

/// Runs the chip from its crystal, and returns the crystal's frequency in MHz. Returns `None`, and
/// leaves the chip on the HSI, if the crystal is absent or unsupported or the PLL does not lock.
pub fn select_crystal(control: &mut impl ClockControl) -> Option<u32> {
    let megahertz = start_pll(control);
    match megahertz {
        Some(_) => control.select_pll(),
        None => control.disable_crystal(),
    }
    megahertz
}

fn start_pll<Control: ClockControl>(control: &mut Control) -> Option<u32> {
    control.enable_crystal();
    wait_until(control, Control::is_crystal_ready)?;
    // Boards differ in their crystals, and a wrong assumption would give a wrong baud rate.
    let measured_hertz =
        (CORE_HERTZ * MEASURED_PERIODS).checked_div(control.measure_crystal()?.into())?;
    let megahertz = CRYSTAL_MEGAHERTZ.into_iter().find(|megahertz| {
        measured_hertz.abs_diff(megahertz * 1_000_000) <= megahertz * 10_000 * HSI_TOLERANCE_PERCENT
    })?;
    control.enable_pll(PllSettings { m: (megahertz / 2) as u8, n: 128, p: 8, q: 6 });
    wait_until(control, Control::is_pll_ready)?;
    Some(megahertz)
}

fn wait_until<Control: ClockControl>(
    control: &mut Control,
    condition: fn(&Control) -> bool,
) -> Option<()> {
    (0..READY_TIMEOUT_MS).find_map(|_| {
        control.delay_millisecond();
        condition(control).then_some(())
    })
}
