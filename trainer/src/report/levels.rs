//! The report's part on the chances of arrival levels: log loss, accuracy and the confusion matrix.

use super::evidence::Case;
use super::table;
use crate::score::Levels;
use maud::{Html, html};
use offblock_airport::Level;

/// `None` unless the cases have chances of levels.
pub fn section(cases: &[&Case]) -> Option<Html> {
    let mut levels = Levels::default();
    for case in cases {
        levels.push(&case.chances?, Level::ALL[case.outcome as usize]);
    }
    let scores = |(name, levels): (&str, Levels)| {
        let percent = |share: f64| format!("{:.1}", 100.0 * share);
        let loss = format!("{:.4}", levels.log_loss());
        vec![name.into(), loss, percent(levels.accuracy()), percent(levels.balanced_accuracy())]
    };
    let rivals = [
        ("this model", levels.clone()),
        ("each level's share of these flights", levels.of_frequencies(levels.reached())),
    ];
    let header = [&["Arrived"][..], &Level::ALL.map(Level::words)].concat();
    let row = |level: Level| {
        let counts = levels.confusion[level.number()].map(|count| count.to_string());
        [&[level.words().to_owned()][..], &counts].concat()
    };
    Some(html! {
        h2 { "The chances of each level" }
        (table(&["Forecast", "Log loss", "Accuracy, %", "Balanced accuracy, %"], rivals.into_iter().map(scores)))
        p { "Flights by the level at which they arrived (rows) and the level that was forecast as the likeliest (columns)." }
        (table(&header, Level::ALL.into_iter().map(row)))
    })
}
