//! The report's charts, as inline SVG. Series differ by dash as well as colour, and every mark
//! has its value in a tooltip.

use maud::{Html, html};

const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 220.0;
/// The plot's left, top, right and bottom edges.
const PLOT: [f64; 4] = [52.0, 10.0, WIDTH - 14.0, HEIGHT - 26.0];

/// A number with about three significant digits.
pub fn number(x: f64) -> String {
    match x.abs() {
        _ if !x.is_finite() => "–".into(),
        0.0 => "0".into(),
        100.0.. => format!("{x:.0}"),
        10.0.. => format!("{x:.1}"),
        1.0.. => format!("{x:.2}"),
        size => format!("{x:.*}", (2.0 - size.log10().floor()).min(9.0) as usize),
    }
}

/// Round values that span `low` to `high`.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    let high = if high > low { high } else { low + 1.0 };
    let rough = (high - low) / 4.0;
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power);
    ((low / step).floor() as i64..=(high / step).ceil() as i64).map(|at| at as f64 * step).collect()
}

/// Values along a row of labels. NaN leaves a gap.
pub struct Chart<'a> {
    pub title: String,
    pub labels: Vec<String>,
    pub series: Vec<(&'a str, Vec<f64>)>,
}

impl Chart<'_> {
    /// The frame around `marks`, which is given the x of a label's index and the y of a value.
    fn frame(
        &self,
        from_zero: bool,
        marks: impl Fn(&dyn Fn(f64) -> f64, &dyn Fn(f64) -> f64) -> Html,
    ) -> Html {
        let values = || {
            self.series
                .iter()
                .flat_map(|(_, values)| values)
                .copied()
                .filter(|x| x.is_finite())
                .chain(from_zero.then_some(0.0))
        };
        let Some((low, high)) = values().reduce(f64::min).zip(values().reduce(f64::max)) else {
            return html! {};
        };
        let (ticks, [left, top, right, bottom]) = (ticks(low, high), PLOT);
        let x = |at: f64| {
            (10.0 * (left + (right - left) * (at + 0.5) / self.labels.len() as f64)).round() / 10.0
        };
        let y = |value: f64| {
            (10.0
                * (bottom
                    - (bottom - top) * (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0])))
                .round()
                / 10.0
        };
        let widest = self.labels.iter().map(|label| label.chars().count()).max().unwrap_or(1);
        let every = (self.labels.len() as f64 * (widest as f64 * 6.6 + 10.0) / (right - left))
            .ceil()
            .max(1.0) as usize;
        let shown = self.labels.iter().enumerate().skip(every / 2).step_by(every);
        let shown = shown.filter(|&(at, _)| x(at as f64) + widest as f64 * 3.3 <= WIDTH);
        html! {
            figure {
                figcaption { (self.title) }
                svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label=(self.title) {
                    @for &tick in &ticks {
                        line.grid x1=(left) x2=(right) y1=(y(tick)) y2=(y(tick)) {}
                        text x=(left - 6.0) y=(y(tick) + 4.0) text-anchor="end" { (crate::score::rounded(tick)) }
                    }
                    @for (at, label) in shown { text x=(x(at as f64)) y=(bottom + 17.0) text-anchor="middle" { (label) } }
                    (marks(&x, &y))
                }
                @if self.series.len() > 1 {
                    p.legend { @for (index, (name, _)) in self.series.iter().enumerate() { span class=(format!("s{index}")) { (name) } } }
                }
            }
        }
    }

    fn tip(&self, name: &str, at: usize, value: f64) -> Html {
        html! { title { (self.labels[at]) ", " (name) ": " (number(value)) } }
    }

    pub fn lines(&self, from_zero: bool) -> Html {
        self.frame(from_zero, |x, y| {
            html! {
                @for (index, (name, values)) in self.series.iter().enumerate() {
                    @let known = || values.iter().enumerate().filter(|(_, value)| value.is_finite());
                    @let pen = |at: usize| if at > 0 && values[at - 1].is_finite() { 'L' } else { 'M' };
                    g class=(format!("s{index}")) {
                        path d=(String::from_iter(known().map(|(at, &value)| format!("{}{} {}", pen(at), x(at as f64), y(value))))) {}
                        @for (at, &value) in known().filter(|_| values.len() <= 120) {
                            circle cx=(x(at as f64)) cy=(y(value)) r=(if values.len() > 31 { 1.3 } else { 2.5 }) { (self.tip(name, at, value)) }
                        }
                    }
                }
            }
        })
    }

    pub fn bars(&self) -> Html {
        self.frame(true, |x, y| {
            let width = (x(1.0) - x(0.0)).min(90.0) * 0.8 / self.series.len() as f64;
            html! {
                @for (index, (name, values)) in self.series.iter().enumerate() {
                    @for (at, &value) in values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
                        @let left = x(at as f64) + width * (index as f64 - self.series.len() as f64 / 2.0);
                        rect class=(format!("s{index}")) x=(format!("{left:.1}")) width=(format!("{width:.1}"))
                            y=(y(value.max(0.0))) height=(format!("{:.1}", (y(value) - y(0.0)).abs())) { (self.tip(name, at, value)) }
                    }
                }
            }
        })
    }
}

/// A bar for each name, longest first.
pub fn ranking(title: &str, mut rows: Vec<(String, f64)>, most: usize) -> Html {
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    rows.truncate(most);
    html! {
        figure {
            figcaption { (title) }
            table.ranking {
                @for (name, value) in &rows {
                    tr { td { (name) } td { div style=(format!("width:{:.1}%", 100.0 * value / rows[0].1)) {} } td { (number(*value)) } }
                }
            }
        }
    }
}

/// A square for each pair of names, darker where the weight that the row gives the column is greater.
pub fn matrix(title: &str, names: &[String], weights: &[f64]) -> Html {
    let (margin, most) = (30.0, weights.iter().copied().fold(1e-12, f64::max));
    let cell = ((WIDTH - margin) / names.len() as f64).min(36.0);
    let place = |at: usize| format!("{:.1}", margin + at as f64 * cell);
    let shown = weights.iter().enumerate().filter(|(_, weight)| **weight > most / 50.0);
    html! {
        figure.whole[names.len() > 30] {
            figcaption { (title) }
            svg viewBox=(format!("0 0 {WIDTH} {}", margin + cell * names.len() as f64)) role="img" aria-label=(title) {
                g style=(format!("font-size:{:.1}px", cell.min(11.0))) {
                    @for (at, name) in names.iter().enumerate() {
                        @let middle = margin + (at as f64 + 0.5) * cell;
                        text x=(margin - 3.0) y=(middle) text-anchor="end" dominant-baseline="central" { (name) }
                        text transform=(format!("translate({middle} {}) rotate(-90)", margin - 3.0)) dominant-baseline="central" { (name) }
                    }
                }
                @for (at, weight) in shown {
                    @let (row, column) = (at / names.len(), at % names.len());
                    rect.s0 x=(place(column)) y=(place(row)) width=(format!("{cell:.1}")) height=(format!("{cell:.1}")) opacity=(format!("{:.2}", weight / most)) {
                        title { (names[row]) " from " (names[column]) ": " (number(*weight)) }
                    }
                }
            }
        }
    }
}
