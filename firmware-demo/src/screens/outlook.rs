//! The outlook screen: a bar for each of the next days.

use super::*;
use offblock_airport::desk::page::{Outlook, round_total};

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Where the bars stand, and how tall the tallest is.
const FLOOR: i32 = 176;
const TALLEST: i32 = 84;

pub fn draw(strip: &mut Strip, page: &Page, outlook: &Outlook) {
    heading(strip, page.airport, "Five-day outlook");
    caption(strip, &outlook.measure);
    footing(strip, ADVISORY);
    let (unit, full) = match outlook.on_time_rate {
        true => ("%", 100.0),
        false => ("", outlook.days.iter().map(|day| day.1).fold(1.0, f32::max)),
    };
    for (&(day, value), x) in outlook.days.iter().zip((40..).step_by(60)) {
        let rounded = round_total(value);
        let colour = match rounded {
            _ if !outlook.on_time_rate => BLUE,
            80.. => GREEN,
            65.. => AMBER,
            _ => RED,
        };
        let height = (value / full * TALLEST as f32) as i32;
        strip.block([x - 18, FLOOR - TALLEST, 36, TALLEST], 4, BAND);
        strip.block([x - 18, FLOOR - height, 36, height], 4, colour);
        let figure = format_args!("{rounded}{unit}");
        strip.text((x, FLOOR - TALLEST - 7), Style(&BODY, WHITE, Center), figure);
        let (month, date) = day.month_and_day();
        let name = |names: &[&'static str], at: i32| names.get(at as usize).map_or("", |it| *it);
        strip.text((x, 196), Style(&BODY, WHITE, Center), name(&WEEKDAYS, day.weekday()));
        let date = format_args!("{date} {}", name(&MONTHS, month - 1));
        strip.text((x, 212), Style(&SMALL, GREY, Center), date);
    }
}
