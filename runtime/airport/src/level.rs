//! The five levels of a flight's arrival delay.

use crate::Minutes;

/// How late a flight arrives, from 0 for on time to 4 for four hours late or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Level(u8);

impl Level {
    /// How many levels there are.
    pub const COUNT: usize = 5;
    /// Every level, from on time upwards.
    pub const ALL: [Self; Self::COUNT] = [Self(0), Self(1), Self(2), Self(3), Self(4)];
    /// The delay at which each level after the first starts.
    const STARTS: [Minutes; 4] = [Minutes::LATE, Minutes(60), Minutes(120), Minutes(240)];

    /// The level of an arrival delay.
    pub fn of(delay: Minutes) -> Self {
        Self(Self::STARTS.iter().filter(|&&start| delay >= start).count() as u8)
    }

    /// The lowest level that a flight with these chances is as likely as not to stay within.
    pub fn median(chances: [f32; Self::COUNT]) -> Self {
        let mut total = 0.0;
        let passed = chances.iter().take(Self::COUNT - 1).take_while(|&&chance| {
            total += chance;
            total < 0.5
        });
        Self(passed.count() as u8)
    }

    /// Its number, which is also its place among a model's outputs.
    pub fn number(self) -> usize {
        self.0.into()
    }

    /// Such as `15 to 60 min late`.
    pub fn words(self) -> &'static str {
        match self.0 {
            0 => "on time",
            1 => "15 to 60 min late",
            2 => "1 to 2 hours late",
            3 => "2 to 4 hours late",
            _ => "over 4 hours late",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_belongs_to_the_level_above() {
        let delays = [-30, 14, 15, 59, 60, 119, 120, 239, 240, 3000];
        let levels = delays.map(|delay| Level::of(Minutes(delay)).number());
        assert_eq!(levels, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
    }

    #[test]
    fn the_median_is_not_the_likeliest_level() {
        assert_eq!(Level::median([0.4, 0.3, 0.2, 0.1, 0.0]).number(), 1);
        assert_eq!(Level::median([0.5, 0.0, 0.0, 0.0, 0.5]).number(), 0);
        assert_eq!(Level::median([0.0; 5]).number(), 4);
    }
}
