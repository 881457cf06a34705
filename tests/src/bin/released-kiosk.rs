//! The Rust example of the released manual, unchanged. `tests/format_1` runs it.

include!("../../fixtures/format-1/kiosk.rs");
