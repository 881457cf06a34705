//! The processors that can be emulated, and how each one's emulator is started.

use super::process::{QEMU, machine};

const BOCHS_SETTINGS: &str = "\
cpu: model=corei7_icelake_u, reset_on_triple_fault=0
memory: guest=32, host=32
romimage: file=job
vgaromimage: file=no-video
display_library: term
port_e9_hack: enabled=1
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
";

/// Runs `firmware-demo/boards/src/bin/evaluate-wasm.rs`.
const NODE_SCRIPT: &str = "
const { readFileSync } = require('node:fs');
const bytes = (at, length) => new Uint8Array(runtime.memory.buffer, at, length);
const write = (at, length) => process.stdout.write(bytes(at, length).slice());
const program = new WebAssembly.Module(readFileSync('firmware'));
const runtime = new WebAssembly.Instance(program, { host: { write } }).exports;
bytes(runtime.job()).set(readFileSync('job'));
runtime.run();
";

/// A processor that the runtime can be tried on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// A microcontroller with the DSP extension and a floating-point unit, in QEMU.
    CortexM4,
    /// One with neither, which also faults on unaligned words.
    CortexM0,
    /// An Armv8-M microcontroller with the DSP extension. It runs code built for the Cortex-M33.
    CortexM55,
    /// RV32IMC.
    RiscV,
    /// A Raspberry Pi 4's, under Linux: NEON without `sdot`.
    CortexA72,
    /// A Raspberry Pi 5's, under Linux: NEON with `sdot`.
    CortexA76,
    /// WebAssembly with SIMD, in Node.
    WebAssembly,
    /// An x86-64 with AVX-512, in Bochs.
    IceLake,
}

/// An emulator that runs the files `firmware` and `job` in its folder.
pub(super) struct Launch {
    pub emulator: &'static str,
    pub arguments: Vec<&'static str>,
    /// The other files that it needs.
    pub files: &'static [(&'static str, &'static [u8])],
    /// The firmware's name in the kit.
    pub program: &'static str,
    /// If the job is a ROM, the words that it may take. The firmware follows them.
    pub rom_words: Option<usize>,
}

impl Processor {
    pub(super) fn launch(self) -> Launch {
        let plain = |emulator, program, arguments: &[&'static str]| Launch {
            emulator,
            arguments: arguments.to_vec(),
            files: &[],
            program,
            rom_words: None,
        };
        let cortex_m = |program, board, more: &[&'static str]| {
            let job = match self {
                Self::CortexM55 => ["-device", "loader,file=job,addr=0x60000000,force-raw=on"],
                _ => ["-device", "loader,file=job,addr=0x21000000,force-raw=on"],
            };
            let firmware = ["-semihosting", "-kernel", "firmware"];
            plain(QEMU, program, &[&machine(board)[..], more, &job, &firmware].concat())
        };
        let linux = |cpu| plain("qemu-aarch64", "evaluate-aarch64", &["-cpu", cpu, "firmware"]);
        match self {
            Self::CortexM4 => cortex_m("evaluate-m4", "mps2-an386", &["-icount", "shift=6"]),
            Self::CortexM0 => {
                cortex_m("evaluate-m0", "microbit", &["-global", "nrf51-soc.sram-size=0x2000000"])
            }
            Self::CortexM55 => cortex_m("evaluate-m55", "mps3-an547", &[]),
            Self::RiscV => plain("qemu-riscv32", "evaluate-riscv", &["firmware"]),
            Self::CortexA72 => linux("cortex-a72"),
            Self::CortexA76 => linux("cortex-a76"),
            Self::WebAssembly => plain("node", "evaluate-wasm", &["--eval", NODE_SCRIPT]),
            // Debian's Bochs starts in its debugger, and wants a video ROM even if none is run.
            // The job goes into the ROM, because Bochs garbles a RAM image of more than 128 KiB.
            Self::IceLake => Launch {
                files: const {
                    &[
                        ("settings", BOCHS_SETTINGS.as_bytes()),
                        ("commands", b"continue\nquit\n"),
                        ("no-video", &[0; 512]),
                    ]
                },
                rom_words: Some((1 << 20) / 4),
                ..plain("bochs-bin", "evaluate-x86", &["-q", "-f", "settings", "-rc", "commands"])
            },
        }
    }
}
