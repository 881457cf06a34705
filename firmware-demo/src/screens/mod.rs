//! Draws a [`Page`]. This file has what every screen shares: the colours, the bands at the top
//! and the bottom, and the notices that stand in for a screen.

mod gate;
mod outlook;
mod tower;

use crate::font::{BODY, SMALL, TITLE};
use crate::strip::{Strip, Style};
use core::fmt::{self, Display};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::text::Alignment::{Center, Left, Right};
use offblock_airport::LocalTime;
use offblock_airport::desk::page::{Body, Caution, Page};

const fn rgb(hex: u32) -> Rgb565 {
    Rgb565::new((hex >> 19) as u8, (hex >> 10) as u8 & 63, (hex >> 3) as u8 & 31)
}

const NIGHT: Rgb565 = rgb(0x0a1220);
const BAND: Rgb565 = rgb(0x182842);
const TRACK: Rgb565 = rgb(0x2a3c5a);
const WHITE: Rgb565 = rgb(0xffffff);
const GREY: Rgb565 = rgb(0xa0b0c8);
const BLUE: Rgb565 = rgb(0x60b0ff);
const GREEN: Rgb565 = rgb(0x48dc90);
const AMBER: Rgb565 = rgb(0xffbc38);
const RED: Rgb565 = rgb(0xff7068);

const LEFT: i32 = 12;
const MIDDLE: i32 = 160;
const RIGHT: i32 = 308;
/// The baselines of the top and the bottom band.
const HEAD: i32 = 29;
const FOOT: i32 = 234;

const ADVISORY: &str = "Advisory forecast, not official";

/// A time of day, such as `07:05`.
fn clock(time: LocalTime) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{:02}:{:02}", time.hour(), time.minute_of_day() % 60))
}

fn heading(strip: &mut Strip, title: impl Display, subject: impl Display) {
    let end = strip.text((LEFT, HEAD), Style(&TITLE, WHITE, Left), title);
    strip.text((end + 10, HEAD), Style(&BODY, GREY, Left), subject);
}

/// Says what a screen's figures are, under its heading.
fn caption(strip: &mut Strip, measure: &str) {
    let text = fmt::from_fn(|out| {
        let mut capitals = measure.chars().map(|it| it.to_ascii_uppercase());
        capitals.try_for_each(|it| write!(out, "{it}"))
    });
    strip.text((LEFT, 58), Style(&SMALL, GREY, Left), text);
}

fn footing(strip: &mut Strip, text: &str) {
    strip.text((LEFT, FOOT), Style(&SMALL, GREY, Left), text);
}

fn notice(strip: &mut Strip, page: &Page, title: &str, colour: Rgb565, detail: impl Display) {
    heading(strip, page.airport, "");
    draw_message(strip, title, colour, detail);
}

fn draw_message(strip: &mut Strip, title: &str, colour: Rgb565, detail: impl Display) {
    strip.block([MIDDLE - 20, 84, 40, 4], 2, colour);
    strip.text((MIDDLE, 126), Style(&TITLE, colour, Center), title);
    strip.text((MIDDLE, 154), Style(&BODY, WHITE, Center), detail);
    footing(strip, "Please see the airport's own boards");
}

fn draw_background(strip_index: usize, strip: &mut Strip) {
    strip.start(strip_index, NIGHT);
    strip.block([0, 0, 320, 40], 0, BAND);
    strip.block([0, 220, 320, 20], 0, BAND);
}

/// Draws strip `strip_index` of the screen that is shown from power-on until the models have loaded.
pub fn draw_startup(strip_index: usize, strip: &mut Strip) {
    draw_background(strip_index, strip);
    draw_message(strip, "Starting", BLUE, "Checking the models");
}

/// Draws the strip with this number, from 0 at the top.
pub fn draw(page: &Page, number: usize, strip: &mut Strip) {
    draw_background(number, strip);
    if let Some(time) = page.clock {
        let zone = if matches!(page.body, Body::Tower(_)) { " UTC" } else { "" };
        strip.text(
            (RIGHT, HEAD),
            Style(&BODY, WHITE, Right),
            format_args!("{}{zone}", clock(time)),
        );
    }
    match &page.body {
        Body::NoModel => notice(strip, page, "No model", GREY, "None is loaded for this screen"),
        Body::NoClock => notice(strip, page, "Clock not set", GREY, "Waiting for the flight feed"),
        Body::NoTotals => notice(strip, page, "No live data", AMBER, "The totals have stopped"),
        Body::Silent(None) => notice(strip, page, "No live data", AMBER, "The feed has stopped"),
        Body::Silent(Some(since)) => {
            let detail = format_args!("The feed stopped at {}", clock(*since));
            notice(strip, page, "No live data", AMBER, detail);
        }
        Body::WarmingUp => notice(strip, page, "Warming up", BLUE, "Gathering recent flights"),
        Body::NoFlight => notice(strip, page, "No flight", GREY, "No departure is listed here"),
        Body::Gate(gate) => gate::draw(strip, gate),
        Body::Tower(tower) => tower::draw(strip, page, tower),
        Body::Outlook(outlook) => outlook::draw(strip, page, outlook),
    }
    if let (Some(caution), Body::Gate(_) | Body::Tower(_) | Body::Outlook(_)) =
        (page.caution, &page.body)
    {
        let text = match caution {
            Caution::MemoryFull => "Flights are missing",
            Caution::OldWeather => "No recent weather",
            Caution::NoBetterThanSchedule => "Schedule is as good",
        };
        strip.text((RIGHT, FOOT), Style(&SMALL, AMBER, Right), text);
    }
}
