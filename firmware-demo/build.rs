//! Turns the fonts into smoothed bitmaps of the sizes that the screens use.

use ab_glyph::{Font, FontRef, ScaleFont};
use std::error::Error;

/// The Rust source of a `Font` whose em is `size` pixels.
fn bitmaps(name: &str, file: &[u8], size: f32, characters: &str) -> Result<String, Box<dyn Error>> {
    let font = FontRef::try_from_slice(file)?;
    let em = font.units_per_em().ok_or("the font has no em size")?;
    let font = font.as_scaled(size * font.height_unscaled() / em);
    let (mut glyphs, mut shades) = (String::new(), Vec::new());
    for character in characters.chars() {
        let glyph = font.scaled_glyph(character);
        let (advance, start) = (font.h_advance(glyph.id).round(), shades.len());
        let outline = font.outline_glyph(glyph);
        let bounds = outline.as_ref().map(|outline| outline.px_bounds()).unwrap_or_default();
        let (left, top, width, height) =
            (bounds.min.x, bounds.min.y, bounds.width(), bounds.height());
        shades.resize(start + (width * height) as usize, 0);
        if let Some(outline) = outline {
            outline.draw(|x, y, cover| {
                shades[start + (y * width as u32 + x) as usize] =
                    (cover.min(1.0) * 15.0 + 0.5) as u8
            });
        }
        glyphs += &format!(
            "Glyph {{ character: {character:?}, start: {start}, left: {}, top: {}, \
             width: {width}, height: {height}, advance: {advance} }},",
            left as i8, top as i8,
        );
    }
    shades.push(0);
    let packed: Vec<u8> = shades.as_chunks().0.iter().map(|[low, high]| low | high << 4).collect();
    Ok(format!("pub static {name}: Font = Font {{ glyphs: &[{glyphs}], shades: &{packed:?} }};\n"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let medium = include_bytes!("fonts/Inter-Medium.otf");
    let bold = include_bytes!("fonts/Inter-SemiBold.otf");
    // In the order of their code points, as they are found by bisection.
    let text: String = (' '..='~').chain("·–→".chars()).collect();
    let fonts = [
        bitmaps("SMALL", medium, 12.0, &text)?,
        bitmaps("BODY", medium, 15.0, &text)?,
        bitmaps("TITLE", bold, 25.0, &text)?,
        bitmaps("HUGE", bold, 55.0, "0123456789:")?,
    ];
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/fonts.rs", fonts.concat())?)
}
