//! Runs the [`job`] in the file `job` as an ordinary Linux program, so that the runtime finds out
//! about `sdot` as it does on a Raspberry Pi.

use offblock_boards::job::{self, Report};
use std::io::Write;

fn write(bytes: &[u8]) {
    std::io::stdout().write_all(bytes).expect("the report is being read");
}

fn main() -> std::io::Result<()> {
    let (bytes, mut memory) = (std::fs::read("job")?, vec![0; job::WORDS]);
    bytemuck::cast_slice_mut(&mut memory)[..bytes.len()].copy_from_slice(&bytes);
    job::run(&mut memory, true, (), Report(write));
    Ok(())
}
