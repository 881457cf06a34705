//! How a call ends: a status, and a message in the caller's memory. Nothing unwinds past here.

use core::ffi::{CStr, c_char};
use core::fmt::{self, Write};
use core::mem::MaybeUninit;
use offblock_airport::{Error, NoForecast};

/// How a call ended. The numbers are only appended to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum offblock_status {
    /// It succeeded.
    OFFBLOCK_OK = 0,
    /// A pointer is null.
    OFFBLOCK_NULL_POINTER,
    /// A buffer is too short, or a row has the wrong length.
    OFFBLOCK_WRONG_SIZE,
    /// Another argument is not valid.
    OFFBLOCK_BAD_ARGUMENT,
    /// The file is not a model, is damaged, or needs a newer library.
    OFFBLOCK_BAD_MODEL,
    /// The model does not give its stored results on this processor.
    OFFBLOCK_SELF_TEST_FAILED,
    /// The model does not make this kind of forecast.
    OFFBLOCK_OTHER_TASK,
    /// The model was not trained for the airport.
    OFFBLOCK_OTHER_AIRPORT,
    /// No event has named the flight, or it has expired or found no room.
    OFFBLOCK_UNKNOWN_FLIGHT,
    /// The flight has left, or was cancelled or diverted: show that instead of a forecast.
    OFFBLOCK_OFFICIAL_STATUS,
    /// The model forecasts at push-back, and the flight has yet to leave.
    OFFBLOCK_NOT_DEPARTED,
    /// An airport model lacks hours or days of history.
    OFFBLOCK_WARMING_UP,
    /// The totals that a model of a series reads have stopped coming.
    OFFBLOCK_NO_TOTALS,
    /// The library has a bug. Initialise the kiosk again before using it.
    OFFBLOCK_INTERNAL_ERROR,
}
use offblock_status::*;

const TEXTS: [&CStr; OFFBLOCK_INTERNAL_ERROR as usize + 1] = [
    c"success",
    c"a pointer is null",
    c"a buffer has the wrong size",
    c"an argument is not valid",
    c"the model file is not valid",
    c"the model failed its self-test",
    c"the model does not make this kind of forecast",
    c"the model was not trained for the airport",
    c"the flight is not known",
    c"the flight has an official status",
    c"the flight has yet to leave",
    c"the model lacks history",
    c"the totals have stopped coming",
    c"a bug in offblock stopped the call",
];

/// A few words on an `offblock_status`. The text is static, and never null.
#[unsafe(no_mangle)]
pub extern "C" fn offblock_status_text(status: i32) -> *const c_char {
    TEXTS.get(status as usize).unwrap_or(&c"not a status of offblock").as_ptr()
}

/// What went wrong in a call, and what to do about it. A call that succeeds leaves it alone.
#[repr(C)]
pub struct offblock_error {
    /// One line of text, which ends with a zero.
    pub message: [c_char; 256],
}

/// The error of a call, if its caller wants one.
pub(crate) type Report<'a> = Option<&'a mut MaybeUninit<offblock_error>>;

/// Why a call failed. Each text starts with the name of the argument.
pub(crate) enum Fault {
    Null(&'static str),
    Short {
        name: &'static str,
        needed: usize,
        found: usize,
    },
    Argument(&'static str, &'static str),
    Model(Error),
    NoForecast(NoForecast),
    RowsOnly,
    #[cfg(not(target_os = "none"))]
    Panic,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Model(error)
    }
}

impl From<NoForecast> for Fault {
    fn from(why: NoForecast) -> Self {
        Self::NoForecast(why)
    }
}

impl Fault {
    fn status(&self) -> offblock_status {
        match *self {
            Self::Null(_) => OFFBLOCK_NULL_POINTER,
            Self::Short { .. } | Self::Model(Error::Buffer { .. }) => OFFBLOCK_WRONG_SIZE,
            Self::Argument(..) => OFFBLOCK_BAD_ARGUMENT,
            Self::Model(Error::SelfTest(_)) => OFFBLOCK_SELF_TEST_FAILED,
            Self::Model(_) | Self::NoForecast(NoForecast::Model(_)) => OFFBLOCK_BAD_MODEL,
            Self::RowsOnly | Self::NoForecast(NoForecast::OtherTask(_)) => OFFBLOCK_OTHER_TASK,
            Self::NoForecast(NoForecast::OtherAirport(_)) => OFFBLOCK_OTHER_AIRPORT,
            Self::NoForecast(NoForecast::UnknownFlight) => OFFBLOCK_UNKNOWN_FLIGHT,
            Self::NoForecast(NoForecast::Official(_)) => OFFBLOCK_OFFICIAL_STATUS,
            Self::NoForecast(NoForecast::NotDeparted) => OFFBLOCK_NOT_DEPARTED,
            Self::NoForecast(NoForecast::WarmingUp(_)) => OFFBLOCK_WARMING_UP,
            Self::NoForecast(NoForecast::NoTotals) => OFFBLOCK_NO_TOTALS,
            #[cfg(not(target_os = "none"))]
            Self::Panic => OFFBLOCK_INTERNAL_ERROR,
        }
    }

    #[cold]
    fn tell(&self, error: Report) -> offblock_status {
        if let Some(error) = error {
            let mut text = heapless::String::<255>::new();
            // A longer message is cut short.
            let _ = write!(text, "{self}");
            let message = &mut error.write(offblock_error { message: [0; _] }).message;
            message.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as c_char);
        }
        self.status()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null(name) => write!(out, "`{name}` is null"),
            Self::Short { name, needed, found } => {
                write!(out, "`{name}` has {found} bytes and needs {needed}")
            }
            Self::Argument(name, fault) => write!(out, "`{name}` {fault}"),
            Self::Model(error) => error.fmt(out),
            Self::NoForecast(why) => why.fmt(out),
            Self::RowsOnly => {
                out.write_str("this model takes plain feature rows: use offblock_evaluate")
            }
            #[cfg(not(target_os = "none"))]
            Self::Panic => out.write_str("a bug in offblock stopped the call: please report it"),
        }
    }
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn call(error: Report, body: impl FnOnce() -> Result<(), Fault>) -> offblock_status {
    #[cfg(not(target_os = "none"))]
    let body = || {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or(Err(Fault::Panic))
    };
    body().map_or_else(|fault| fault.tell(error), |()| OFFBLOCK_OK)
}

#[test]
fn a_panic_becomes_a_status() {
    let mut error = MaybeUninit::zeroed();
    assert_eq!(call(Some(&mut error), || panic!("a bug")), OFFBLOCK_INTERNAL_ERROR);
    // SAFETY: zeros are a valid message, and the last byte stays zero.
    let message = unsafe { CStr::from_ptr(error.assume_init_ref().message.as_ptr()) };
    assert_eq!(message, c"a bug in offblock stopped the call: please report it");
}
