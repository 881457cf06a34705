//! The display's start-up: its clock source, its panel, and access for a debug probe.

use offblock::display::{Picture, image};
use offblock::emulator::{self, kit};
use offblock_airport::link::{HEIGHT, WIDTH};
use offblock_boards::clock::{ClockControl, MEASURED_PERIODS, PllSettings, select_crystal};
use offblock_display::{Board, FlashFault, Slot, Strip};
use offblock_tests::nor_flash::NorFlash;
use offblock_tests::{assert_matches_screenshot, samples};
use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

/// The STM32F405's oscillators, with the limits of its data sheet.
#[derive(Clone, Default)]
struct SimulatedClocks {
    crystal_hertz: Option<f64>,
    /// The HSI's relative deviation from 16 MHz.
    hsi_error: f64,
    is_pll_broken: bool,
    elapsed_ms: u32,
    is_crystal_on: bool,
    pll_hertz: Option<f64>,
    is_pll_selected: bool,
}

impl ClockControl for SimulatedClocks {
    fn enable_crystal(&mut self) {
        self.is_crystal_on = true;
    }

    fn is_crystal_ready(&self) -> bool {
        self.is_crystal_on && self.crystal_hertz.is_some() && self.elapsed_ms >= 20
    }

    fn measure_crystal(&mut self) -> Option<u16> {
        assert!(self.is_crystal_ready());
        let seconds = f64::from(MEASURED_PERIODS) / self.crystal_hertz?;
        Some((seconds * 16e6 * (1.0 + self.hsi_error)) as u16)
    }

    fn enable_pll(&mut self, PllSettings { m, n, p, q }: PllSettings) {
        let input_hertz = self.crystal_hertz.unwrap() / f64::from(m);
        let vco_hertz = input_hertz * f64::from(n);
        assert!((1e6..=2e6).contains(&input_hertz) && (192e6..=432e6).contains(&vco_hertz));
        assert!([2, 4, 6, 8].contains(&p) && vco_hertz / f64::from(p) >= 24e6);
        assert!(vco_hertz / f64::from(q) <= 48e6);
        self.pll_hertz = Some(vco_hertz / f64::from(p));
    }

    fn is_pll_ready(&self) -> bool {
        self.pll_hertz.is_some() && !self.is_pll_broken
    }

    fn select_pll(&mut self) {
        assert!(self.is_pll_ready());
        self.is_pll_selected = true;
    }

    fn disable_crystal(&mut self) {
        self.is_crystal_on = false;
        self.pll_hertz = None;
    }

    fn delay_millisecond(&mut self) {
        self.elapsed_ms += 1;
    }
}

#[test]
fn a_supported_crystal_gives_exactly_16_mhz_despite_hsi_drift() {
    for megahertz in [8, 12, 16] {
        for hsi_error in [-0.04, 0.0, 0.04] {
            let crystal_hertz = Some(f64::from(megahertz) * 1e6);
            let mut clocks = SimulatedClocks { crystal_hertz, hsi_error, ..Default::default() };
            assert_eq!(select_crystal(&mut clocks), Some(megahertz));
            assert!(clocks.is_pll_selected && clocks.is_crystal_on);
            assert_eq!(clocks.pll_hertz, Some(2.0 * 16e6));
        }
    }
}

#[test]
fn a_missing_or_unsupported_crystal_leaves_the_hsi_selected() {
    for (crystal_hertz, is_pll_broken) in
        [(None, false), (Some(25e6), false), (Some(11.0592e6), false), (Some(12e6), true)]
    {
        let mut clocks = SimulatedClocks { crystal_hertz, is_pll_broken, ..Default::default() };
        assert_eq!(select_crystal(&mut clocks), None);
        assert!(!clocks.is_pll_selected && !clocks.is_crystal_on && clocks.elapsed_ms <= 200);
    }
}

// Register addresses, from the reference manual RM0090.
const RCC_CR: u32 = 0x4002_3800;
const RCC_CFGR: u32 = 0x4002_3808;
const GPIOB_BSRR: u32 = 0x4002_0418;
const SPI2_DR: u32 = 0x4000_380c;
const DBGMCU_CR: u32 = 0xe004_2004;

/// Parses the address and the value in a line of QEMU's `memory_region_ops_write` trace.
fn parse_register_write(line: &str) -> Option<(u32, u32)> {
    let parse_field = |name| {
        let digits = line.split_once(name)?.1.split(' ').next()?;
        u32::from_str_radix(digits, 16).ok()
    };
    Some((parse_field(" addr 0x")?, parse_field(" value 0x")?))
}

/// The register writes of the real board's image, from reset until it has written `DBGMCU_CR` twice.
static REGISTER_WRITES: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| {
    let image_file = tempfile::NamedTempFile::new().unwrap();
    let image = image::build(emulator::Board::Stm32f405, None, None).unwrap();
    std::fs::write(&image_file, image).unwrap();
    let mut qemu = Command::new(kit::emulator("qemu-system-arm"))
        .args("-machine netduinoplus2 -nodefaults -display none -no-reboot".split(' '))
        .args(["-trace", "memory_region_ops_write", "-kernel"])
        .arg(image_file.path())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let trace = BufReader::new(qemu.stderr.take().unwrap());
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut writes = Vec::new();
        let mut debug_write_count = 0;
        for write in trace.lines().filter_map(|line| parse_register_write(&line.unwrap())) {
            writes.push(write);
            debug_write_count += usize::from(write.0 == DBGMCU_CR);
            if debug_write_count == 2 {
                break;
            }
        }
        let _ = sender.send(writes);
    });
    let writes = receiver.recv_timeout(Duration::from_secs(300));
    qemu.kill().unwrap();
    qemu.wait().unwrap();
    writes.expect("the firmware writes DBGMCU_CR before each sleep")
});

fn get_written_values(register: u32) -> Vec<u32> {
    REGISTER_WRITES.iter().filter(|write| write.0 == register).map(|write| write.1).collect()
}

#[test]
fn the_image_sets_dbg_sleep_again_before_each_sleep() {
    assert_eq!(get_written_values(DBGMCU_CR), [1, 1]);
}

#[test]
fn the_image_tries_the_crystal_and_falls_back() {
    const HSEON: u32 = 1 << 16;
    let hse_states = get_written_values(RCC_CR).into_iter().map(|value| value & HSEON);
    assert_eq!(Vec::from_iter(hse_states), [HSEON, 0]);
    assert!(get_written_values(RCC_CFGR).is_empty());
}

/// The commands that the panel receives, each with its data. PB9 is low during a command.
fn decode_panel_commands() -> Vec<(u8, Vec<u8>)> {
    let mut commands: Vec<(u8, Vec<u8>)> = Vec::new();
    let mut is_data = false;
    for &(register, value) in REGISTER_WRITES.iter() {
        match register {
            GPIOB_BSRR if value & (1 << 9) != 0 => is_data = true,
            GPIOB_BSRR if value & (1 << 25) != 0 => is_data = false,
            SPI2_DR if is_data => commands.last_mut().unwrap().1.push(value as u8),
            SPI2_DR => commands.push((value as u8, Vec::new())),
            _ => {}
        }
    }
    commands
}

#[test]
fn the_panel_is_switched_on_only_when_it_holds_the_startup_screen() {
    const ROW_ADDRESS_SET: u8 = 0x2b;
    const MEMORY_WRITE: u8 = 0x2c;
    const DISPLAY_ON: u8 = 0x29;
    let commands = decode_panel_commands();
    let display_on_index = commands.iter().position(|command| command.0 == DISPLAY_ON).unwrap();
    let mut frame = vec![None; WIDTH * HEIGHT];
    let mut first_row = 0;
    for (command, data) in &commands[..display_on_index] {
        let mut words = data.as_chunks().0.iter().map(|&bytes| u16::from_be_bytes(bytes));
        match *command {
            ROW_ADDRESS_SET => first_row = usize::from(words.next().unwrap()),
            MEMORY_WRITE => {
                let pixels = frame[first_row * WIDTH..].iter_mut();
                pixels.zip(words).for_each(|(pixel, word)| *pixel = Some(word));
            }
            _ => {}
        }
    }
    let pixels = Option::from_iter(frame).expect("every pixel is written");
    assert_matches_screenshot(&Picture(pixels), "starting");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Access {
    Draw,
    ReadSlot(usize),
}

/// A board that records what it draws, and stops at its first sleep.
struct RecordingBoard<'a>(&'a RefCell<Vec<Access>>);

impl Board for RecordingBoard<'_> {
    fn receive(&mut self) -> Option<u8> {
        None
    }

    fn send(&mut self, _: &[u8]) {}

    fn seconds(&self) -> u32 {
        0
    }

    fn draw(&mut self, _: &Strip) {
        self.0.borrow_mut().push(Access::Draw);
    }

    fn feed_watchdog(&mut self) {}

    fn rest(&mut self) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn free_stack(&self) -> u32 {
        0
    }
}

struct RecordingSlot<'a> {
    flash: NorFlash,
    index: usize,
    accesses: &'a RefCell<Vec<Access>>,
}

impl Slot for RecordingSlot<'_> {
    fn bytes(&self) -> &[u8] {
        self.accesses.borrow_mut().push(Access::ReadSlot(self.index));
        self.flash.bytes()
    }

    fn erase(&mut self, sector: u8) -> Result<(), FlashFault> {
        self.flash.erase(sector)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFault> {
        self.flash.write(offset, bytes)
    }
}

#[test]
fn the_application_draws_first_and_loads_its_models_once() {
    let accesses = RefCell::new(Vec::new());
    let flash = NorFlash::new(Some(&samples::alone(samples::gate())));
    let mut slots =
        [0, 1].map(|index| RecordingSlot { flash: flash.clone(), index, accesses: &accesses });
    let banks = [&mut vec![0; 64 << 10][..], &mut []];
    offblock_display::run(&mut RecordingBoard(&accesses), &mut slots, &[0xff; 32], banks);

    let frame = &[Access::Draw; Strip::COUNT][..];
    let record_reads = &[Access::ReadSlot(0), Access::ReadSlot(1)];
    let model_load = &[Access::ReadSlot(0)];
    assert_eq!(accesses.into_inner(), [frame, record_reads, model_load, frame].concat());
}
