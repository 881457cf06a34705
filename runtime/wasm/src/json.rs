//! Writes the module's answers as JSON. It has no numbers with a fraction: those go to JavaScript
//! as bits, which keeps them exact and the module small.

use offblock_airport::desk::page::Caution;
use offblock_airport::{Code, LocalTime, Minutes, Reason};
use std::fmt::Write;

/// A JSON text.
pub struct Json(pub String);

/// `object! { name: value, ... }`
macro_rules! object {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::json::Json::object(&[$((stringify!($name), $crate::json::Json::from($value))),*])
    };
}

impl Json {
    fn enclose(brackets: [char; 2], items: &mut dyn Iterator<Item = String>) -> Self {
        Self(format!("{}{}{}", brackets[0], Vec::from_iter(items).join(","), brackets[1]))
    }

    pub fn object(fields: &[(&str, Self)]) -> Self {
        let mut fields = fields.iter().map(|(name, value)| format!("\"{name}\":{}", value.0));
        Self::enclose(['{', '}'], &mut fields)
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::enclose(['[', ']'], &mut items.into_iter().map(|item| item.into().0))
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let mut quoted = String::from('"');
        for character in text.chars() {
            match character {
                '"' | '\\' | ..' ' => drop(write!(quoted, "\\u{:04x}", u32::from(character))),
                _ => quoted.push(character),
            }
        }
        Self(quoted + "\"")
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self("null".into()), T::into)
    }
}

macro_rules! as_printed {
    ($($type:ty),*) => {$(
        impl From<$type> for Json {
            fn from(value: $type) -> Self {
                Self(value.to_string())
            }
        }
    )*};
}
as_printed!(bool, u8, u16, i32, usize);

impl From<Code> for Json {
    fn from(code: Code) -> Self {
        code.to_string().as_str().into()
    }
}

impl From<Minutes> for Json {
    fn from(minutes: Minutes) -> Self {
        minutes.0.into()
    }
}

impl From<LocalTime> for Json {
    fn from(time: LocalTime) -> Self {
        time.0.into()
    }
}

impl From<Caution> for Json {
    fn from(caution: Caution) -> Self {
        Self::from(match caution {
            Caution::MemoryFull => "memory_full",
            Caution::OldWeather => "old_weather",
            Caution::NoBetterThanSchedule => "no_better_than_schedule",
        })
    }
}

impl From<Reason> for Json {
    fn from(reason: Reason) -> Self {
        Self::from(match reason {
            Reason::Inbound => "inbound",
            Reason::Congestion => "congestion",
            Reason::Carrier => "carrier",
            Reason::Destination => "destination",
            Reason::Weather => "weather",
            Reason::Estimate => "estimate",
            Reason::Overdue => "overdue",
            Reason::Pattern => "pattern",
        })
    }
}
