//! A few rows of the screen. A whole frame would not fit in RAM, so a page is drawn once for each
//! strip, and the strip keeps what falls on it.

use crate::font::{Font, SOLID};
use core::convert::Infallible;
use core::fmt::{Display, Write};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle, RoundedRectangle};
use embedded_graphics::text::Alignment;
use offblock_airport::link::{HEIGHT, WIDTH};

/// Rows of the screen, from its left edge to its right.
pub struct Strip {
    top: i32,
    pixels: [Rgb565; WIDTH * Self::ROWS],
}

/// How text is set.
#[derive(Clone, Copy)]
pub(crate) struct Style(pub &'static Font, pub Rgb565, pub Alignment);

impl Default for Strip {
    fn default() -> Self {
        Self { top: 0, pixels: [Rgb565::BLACK; WIDTH * Self::ROWS] }
    }
}

impl Strip {
    /// The rows in a strip. It divides the screen's height.
    pub const ROWS: usize = 8;
    /// The strips on a screen.
    pub const COUNT: usize = HEIGHT / Self::ROWS;

    /// Its part of the screen.
    pub fn area(&self) -> Rectangle {
        Rectangle::new(Point::new(0, self.top), Size::new(WIDTH as u32, Self::ROWS as u32))
    }

    /// Its pixels, row after row.
    pub fn pixels(&self) -> &[Rgb565] {
        &self.pixels
    }

    /// Becomes the strip with this number, in one colour.
    pub(crate) fn start(&mut self, number: usize, colour: Rgb565) {
        self.top = (number * Self::ROWS) as i32;
        self.pixels.fill(colour);
    }

    fn pixel(&mut self, Point { x, y }: Point) -> Option<&mut Rgb565> {
        let row = usize::try_from(y - self.top).ok()?;
        self.pixels.as_chunks_mut::<WIDTH>().0.get_mut(row)?.get_mut(usize::try_from(x).ok()?)
    }

    /// Fills `[left, top, width, height]`, with corners of that radius.
    pub(crate) fn block(&mut self, [x, y, width, height]: [i32; 4], radius: u32, colour: Rgb565) {
        let size = Size::new(width.max(0) as u32, height.max(0) as u32);
        let area = Rectangle::new(Point::new(x, y), size);
        if !area.intersection(&self.area()).is_zero_sized() {
            let shape = RoundedRectangle::with_equal_corners(area, Size::new_equal(radius));
            let Ok(()) = shape.into_styled(PrimitiveStyle::with_fill(colour)).draw(self);
        }
    }

    /// Sets `text` on the baseline `y`, and returns where it ends.
    pub(crate) fn text(&mut self, (x, y): (i32, i32), style: Style, text: impl Display) -> i32 {
        let (Style(font, colour, alignment), mut line) = (style, heapless::String::<64>::new());
        // More than this would not fit across the screen.
        let _ = write!(line, "{text}");
        let mut pen = match alignment {
            Alignment::Left => x,
            Alignment::Center => x - font.width(&line) / 2,
            Alignment::Right => x - font.width(&line),
        };
        for glyph in font.glyphs(&line) {
            let corner = Point::new(pen + i32::from(glyph.left), y + i32::from(glyph.top));
            let bitmap = Rectangle::new(corner, Size::new(glyph.width.into(), glyph.height.into()));
            for point in bitmap.intersection(&self.area()).points() {
                let shade = font.shade(glyph, point.x - corner.x, point.y - corner.y);
                if let Some(pixel) = self.pixel(point).filter(|_| shade > 0) {
                    *pixel = blend(*pixel, colour, shade);
                }
            }
            pen += i32::from(glyph.advance);
        }
        pen
    }
}

fn blend(under: Rgb565, over: Rgb565, shade: u8) -> Rgb565 {
    let (shade, solid) = (u16::from(shade), u16::from(SOLID));
    let mix = |channel: fn(&Rgb565) -> u8| {
        let sum = u16::from(channel(&under)) * (solid - shade) + u16::from(channel(&over)) * shade;
        ((sum + solid / 2) / solid) as u8
    };
    Rgb565::new(mix(Rgb565::r), mix(Rgb565::g), mix(Rgb565::b))
}

impl OriginDimensions for Strip {
    fn size(&self) -> Size {
        Size::new(WIDTH as u32, HEIGHT as u32)
    }
}

impl DrawTarget for Strip {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        dots: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, colour) in dots {
            if let Some(pixel) = self.pixel(point) {
                *pixel = colour;
            }
        }
        Ok(())
    }

    fn fill_solid(&mut self, area: &Rectangle, colour: Rgb565) -> Result<(), Infallible> {
        let area = area.intersection(&self.area());
        for y in area.rows() {
            let start = (y - self.top) as usize * WIDTH + area.top_left.x as usize;
            let row = self.pixels.get_mut(start..start + area.size.width as usize);
            row.unwrap_or_default().fill(colour);
        }
        Ok(())
    }
}
