//! The tower screen: delayed departures by the hour, as bars for this airport and as figures for
//! its neighbours. The last column is the forecast.

use super::*;
use offblock_airport::desk::page::{Hours, TOWER_HOURS, Tower};

const FIRST_COLUMN: i32 = 68;
const PITCH: i32 = 34;
const FORECAST: i32 = 284;
/// Where the bars stand, and how tall the tallest is.
const FLOOR: i32 = 136;
const TALLEST: i32 = 54;

/// Each column's middle, count and colour.
fn columns(hours: &Hours) -> impl Iterator<Item = (i32, Option<i32>, Rgb565)> {
    let past = (0..).zip(hours.past).map(|(at, count)| (FIRST_COLUMN + at * PITCH, count, WHITE));
    past.chain([(FORECAST, Some(hours.next), AMBER)])
}

fn figure(count: Option<i32>) -> impl Display {
    fmt::from_fn(move |out| match count {
        Some(count) => write!(out, "{count}"),
        None => out.write_str("–"),
    })
}

pub fn draw(strip: &mut Strip, page: &Page, tower: &Tower) {
    heading(strip, page.airport, "Tower");
    caption(strip, &tower.measure);
    footing(strip, ADVISORY);
    let Some((here, neighbours)) = tower.airports.split_first() else { return };
    strip.block([FORECAST - 29, 45, 58, 171], 5, BAND);
    strip.text((FORECAST, 58), Style(&SMALL, AMBER, Center), "Forecast");

    let most = columns(here).filter_map(|(_, count, _)| count).fold(5, i32::max);
    strip.text((LEFT, FLOOR - 2), Style(&BODY, WHITE, Left), here.airport);
    strip.text((LEFT, FLOOR + 15), Style(&SMALL, GREY, Left), "Hour");
    for ((x, count, colour), hour) in columns(here).zip(tower.hour - TOWER_HOURS as i32..) {
        // A series may have negative totals, which get no bar.
        let height = count.unwrap_or_default().max(0).saturating_mul(TALLEST) / most;
        let fill = if colour == AMBER { AMBER } else { BLUE };
        strip.block([x - 11, FLOOR - height, 22, height], 0, fill);
        strip.text((x, FLOOR - height - 5), Style(&BODY, colour, Center), figure(count));
        let hour = format_args!("{:02}", hour.rem_euclid(24));
        strip.text((x, FLOOR + 15), Style(&SMALL, GREY, Center), hour);
    }
    strip.block([LEFT, FLOOR, RIGHT - LEFT, 1], 0, TRACK);

    for (hours, y) in neighbours.iter().zip([173, 192, 211]) {
        strip.text((LEFT, y), Style(&BODY, GREY, Left), hours.airport);
        for (x, count, colour) in columns(hours) {
            strip.text((x, y), Style(&BODY, colour, Center), figure(count));
        }
    }
}
