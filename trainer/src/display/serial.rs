//! A display on a serial port. An adapter that is unplugged counts as silence until it is back.

use super::Wire;
use crate::emulator::Log;
use anyhow::{Result, anyhow};
use offblock_airport::link::BAUD;
use serial2::{KeepSettings, SerialPort};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A serial port, at the link's speed.
pub struct Serial {
    path: PathBuf,
    port: Option<SerialPort>,
    log: Option<Log>,
}

/// Opens `path`, and locks it until the port is dropped. A port that is in use keeps its settings.
fn open_exclusive(path: &Path) -> io::Result<SerialPort> {
    let port = SerialPort::open(path, KeepSettings)?;
    // The lock belongs to the open file description, so it outlives this duplicate descriptor.
    #[cfg(unix)]
    std::fs::File::from(std::os::fd::OwnedFd::from(port.try_clone()?)).try_lock()?;
    let mut settings = port.get_configuration()?;
    settings.set_raw();
    settings.set_baud_rate(BAUD)?;
    port.set_configuration(&settings)?;
    Ok(port)
}

impl Serial {
    /// Opens and locks a port. The display's log is printed if there is a reader for it.
    pub fn open(path: &Path, log: Option<Log>) -> Result<Self> {
        let port = open_exclusive(path).map_err(|error| {
            let path = path.display();
            // Windows opens every serial port exclusively, and denies access to a second program.
            let is_denied = cfg!(windows) && error.kind() == ErrorKind::PermissionDenied;
            if is_denied || matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ResourceBusy)
            {
                return anyhow!("{path}: the port is in use: stop the program that has it open");
            }
            anyhow!(error).context(format!(
                "cannot use {path} as a serial port (name one such as /dev/ttyUSB0, and join the \
                 group that owns it)"
            ))
        })?;
        Ok(Self { path: path.into(), port: Some(port), log })
    }
}

impl Wire for Serial {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let port = self.port.take().or_else(|| open_exclusive(&self.path).ok());
        self.port = port.filter(|port| port.write_all(bytes).is_ok());
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Vec<u8>> {
        let mut bytes = [0; 1024];
        let mut read = |port: &mut SerialPort| -> io::Result<usize> {
            port.set_read_timeout(wait)?;
            port.read(&mut bytes)
        };
        match self.port.as_mut().map(&mut read) {
            Some(Ok(length @ 1..)) => return Ok(bytes[..length].to_vec()),
            Some(Err(error)) if error.kind() == ErrorKind::TimedOut => {}
            _ => {
                self.port = None;
                std::thread::sleep(wait);
            }
        }
        Ok(Vec::new())
    }

    fn log(&mut self, record: &[u8]) {
        self.log.iter_mut().for_each(|log| log.print(record));
    }
}
