//! The report's first half: whether the forecasts can be believed, and where they go wrong.

use super::chart::{Chart, number};
use super::evidence::{Case, Evidence};
use super::resample::{Interval, ratio};
use super::table;
use crate::calendar::date;
use crate::score::Pairs;
use maud::{Html, html};
use offblock_airport::Minutes;
use std::collections::{BTreeMap, HashMap};

/// With fewer days than this, resampling them says little.
const FEWEST_DAYS: usize = 7;
/// The most carriers or airports in a chart: the busiest.
const MOST_BARS: usize = 13;
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

type Groups<'a> = Vec<(String, Vec<&'a Case>)>;
type Measure<'a, 'f> = (&'a str, &'f dyn Fn(&Case) -> f64);

fn mean(cases: &[&Case], of: impl Fn(&Case) -> f64) -> f64 {
    cases.iter().map(|case| of(case)).sum::<f64>() / cases.len() as f64
}

fn group<'a, Key: Ord + Copy>(
    cases: &[&'a Case],
    key: impl Fn(&Case) -> Key,
    name: impl Fn(Key) -> String,
) -> Groups<'a> {
    let mut groups = BTreeMap::<Key, Vec<&Case>>::new();
    cases.iter().for_each(|case| groups.entry(key(case)).or_default().push(case));
    groups.into_iter().map(|(key, cases)| (name(key), cases)).collect()
}

fn by_hour<'a>(cases: &[&'a Case]) -> Groups<'a> {
    group(cases, |case| case.local.hour(), |hour| hour.to_string())
}

fn by_airport<'a>(cases: &[&'a Case]) -> Groups<'a> {
    group(cases, Case::airport, |airport| airport.to_string())
}

/// The groups with the most cases; of equal ones, those with the largest outcomes.
fn busiest(mut groups: Groups) -> Groups {
    let size = |cases: &[&Case]| (cases.len() as f64, mean(cases, |case| case.outcome.into()));
    groups.sort_by(|a, b| size(&b.1).partial_cmp(&size(&a.1)).unwrap_or(std::cmp::Ordering::Equal));
    groups.truncate(MOST_BARS);
    groups
}

fn chart<'a>(title: String, groups: &Groups, measures: &[Measure<'a, '_>]) -> Chart<'a> {
    let series = measures
        .iter()
        .map(|&(name, of)| (name, groups.iter().map(|(_, cases)| mean(cases, of)).collect()));
    Chart {
        title,
        labels: groups.iter().map(|(name, _)| name.clone()).collect(),
        series: series.collect(),
    }
}

fn bounds(interval: Interval) -> String {
    format!("{} ({} to {})", number(interval.value), number(interval.low), number(interval.high))
}

/// How far the first errors lie below the second, in percent.
fn gain(errors: impl Iterator<Item = (i32, f64, f64)>) -> Interval {
    let Interval { value, low, high } = ratio(errors);
    let [value, low, high] = [value, high, low].map(|share| 100.0 * (1.0 - share));
    Interval { value, low, high }
}

/// The cases of the scored period.
pub struct Accuracy<'a> {
    evidence: &'a Evidence,
    from: i32,
    pub cases: Vec<&'a Case>,
    /// The worst first.
    days: Groups<'a>,
    /// The simple rule with the least error.
    rival: usize,
}

impl<'a> Accuracy<'a> {
    /// `None` if there is no case from the day `from` on.
    pub fn new(evidence: &'a Evidence, from: i32) -> Option<Self> {
        let cases: Vec<&Case> =
            evidence.all.iter().filter(|case| case.local.day() >= from).collect();
        let error = |rule: &usize| mean(&cases, |case| case.rule_error(*rule));
        let rival = (0..evidence.rules.len()).min_by(|a, b| error(a).total_cmp(&error(b)))?;
        let mut days = group(&cases, |case| case.local.day(), |day| date(day).to_string());
        // A bad day for an on-time rate is a low one.
        let sign = if evidence.subject == "on-time rate" { -1.0 } else { 1.0 };
        let badness = |cases: &[&Case]| sign * mean(cases, |case| case.outcome.into());
        days.sort_by(|a, b| badness(&b.1).total_cmp(&badness(&a.1)));
        (!cases.is_empty()).then_some(Self { evidence, from, cases, days, rival })
    }

    pub fn period(&self) -> String {
        let dates = || self.days.iter().map(|(date, _)| date.as_str());
        format!("{} to {}", dates().min().unwrap_or_default(), dates().max().unwrap_or_default())
    }

    fn mae(&self, error: impl Fn(&Case) -> f64) -> Interval {
        ratio(self.cases.iter().map(|case| (case.local.day(), error(case), 1.0)))
    }

    fn against(&self, rule: usize) -> Interval {
        gain(self.cases.iter().map(|case| (case.local.day(), case.error(), case.rule_error(rule))))
    }

    /// A box that says whether a gain is real, with the words for better, worse, and neither.
    fn judgement(&self, gain: Interval, words: [&str; 3], detail: Html) -> Html {
        let (class, words) = match gain {
            _ if self.days.len() < FEWEST_DAYS => ("doubt", "Too few days to be sure."),
            Interval { low, .. } if low > 0.0 => ("good", words[0]),
            Interval { high, .. } if high < 0.0 => ("bad", words[1]),
            _ => ("doubt", words[2]),
        };
        html! { p class=(format!("verdict {class}")) { strong { (words) } " " (detail) } }
    }

    pub fn verdict(&self) -> Html {
        let Evidence { subject, unit, cases_are, horizon, rules, .. } = self.evidence;
        let (ours, theirs) = (self.mae(Case::error), self.mae(|case| case.rule_error(self.rival)));
        let detail = html! {
            "Its forecast of the " (subject) ", made " (horizon) ", is out by " (number(ours.value)) (unit) " on average. "
            "The best simple rule, “" (rules[self.rival]) "”, is out by " (number(theirs.value)) (unit) "."
        };
        let words = [
            "The model beats the simple rules.",
            "The model is worse than a simple rule.",
            "The model is not clearly better than a simple rule.",
        ];
        let rule = |(rule, name)| {
            vec![
                format!("“{name}”"),
                bounds(self.mae(|case| case.rule_error(rule))),
                bounds(self.against(rule)),
            ]
        };
        let rows = [vec!["this model".into(), bounds(ours), String::new()]]
            .into_iter()
            .chain(rules.iter().enumerate().map(rule));
        html! {
            (self.judgement(self.against(self.rival), words, detail))
            (table(&["Forecast", &format!("Mean absolute error{}", unit.replace(' ', ", ")), "This model is better by, %"], rows))
            p.soft { (self.cases.len()) " " (cases_are) " on " (self.days.len()) " days. Brackets hold 95% intervals, from resampling whole days." }
        }
    }

    /// This model against another, on the cases that both forecast.
    pub fn comparison(&self, name: &str, other: &Evidence) -> Option<Html> {
        let theirs: HashMap<_, f64> =
            other.all.iter().map(|case| (case.id, case.error())).collect();
        let pairs = self
            .cases
            .iter()
            .filter_map(|case| Some((case.local.day(), case.error(), *theirs.get(&case.id)?)));
        let (count, gain) =
            (Some(pairs.clone().count()).filter(|&count| count > 0)?, gain(pairs.clone()));
        let ours = ratio(pairs.clone().map(|(day, ours, _)| (day, ours, 1.0)));
        let theirs = ratio(pairs.map(|(day, _, theirs)| (day, theirs, 1.0)));
        let detail = html! { "On the same " (count) " " (self.evidence.cases_are) ", this model's error is lower by " (bounds(gain)) " percent." };
        Some(html! {
            h2 { "Against " (name) }
            (self.judgement(gain, ["This model is the better one.", "The other model is the better one.", "Neither model is clearly better."], detail))
            (table(&["Model", "Mean absolute error"], [vec!["this model".into(), bounds(ours)], vec![name.into(), bounds(theirs)]].into_iter()))
        })
    }

    fn errors(&self, title: &str, groups: &Groups) -> Chart<'a> {
        let title = format!("Mean absolute error {title}{}", self.evidence.unit.replace(' ', ", "));
        let rival =
            (self.evidence.rules[self.rival], &(|case: &Case| case.rule_error(self.rival)) as _);
        chart(title, groups, &[("this model", &Case::error), rival])
    }

    fn levels(&self, title: &str, groups: &Groups) -> Chart<'static> {
        let title = format!(
            "Mean {} {title}{}",
            self.evidence.subject,
            self.evidence.unit.replace(' ', ", ")
        );
        chart(
            title,
            groups,
            &[("forecast", &|case| case.forecast.into()), ("actual", &|case| case.outcome.into())],
        )
    }

    fn by_lead(&self) -> Groups<'a> {
        let scored = |(name, cases): &'a (String, Vec<Case>)| {
            (
                name.clone(),
                Vec::from_iter(cases.iter().filter(|case| case.local.day() >= self.from)),
            )
        };
        self.evidence.by_lead.iter().map(scored).filter(|(_, cases)| !cases.is_empty()).collect()
    }

    pub fn over_time(&self) -> Html {
        let days = group(&self.cases, |case| case.local.day(), |day| date(day).to_string());
        let (name, worst) = &self.days[0];
        let (title, parts) = if self.evidence.hourly {
            ("by hour", by_hour(worst))
        } else {
            ("by airport", busiest(by_airport(worst)))
        };
        html! {
            h2 { "Day by day" }
            p { "The forecast is a median, so where a few outcomes are extreme its mean lies short of theirs." }
            .charts { (self.levels("by day", &days).lines(false)) (self.errors("by day", &days).lines(true)) }
            h2 { "The worst day: " (name) }
            .charts {
                @for chart in [self.levels(title, &parts), self.errors(title, &parts)] {
                    @if self.evidence.hourly { (chart.lines(true)) } @else { (chart.bars()) }
                }
            }
        }
    }

    pub fn breakdown(&self) -> Html {
        let mut leads = self.by_lead();
        leads.iter_mut().for_each(|(name, _)| {
            *name = name.replace(" ahead", "").replace(" min overdue", " over")
        });
        let carriers =
            busiest(group(&self.cases, |case| case.id.carrier, |carrier| carrier.to_string()));
        html! {
            h2 { "Where the errors are" }
            .charts {
                @if leads.len() > 1 { (self.errors("by lead time", &leads).bars()) }
                @if self.evidence.hourly { (self.errors("by hour", &by_hour(&self.cases)).lines(true)) }
                @if carriers.len() > 1 { (self.errors("by carrier", &carriers).bars()) }
                (self.errors("by airport", &busiest(by_airport(&self.cases))).bars())
            }
        }
    }

    /// A gate model's ranges and probabilities.
    pub fn odds(&self) -> Option<Html> {
        let late =
            |case: &&Case| Some((case.odds?[2], f32::from(case.outcome >= Minutes::LATE.0 as f32)));
        let late: Pairs = self.cases.iter().map(late).collect::<Option<_>>()?;
        let tenths = late.reliability();
        let percent = |of: fn(&(usize, f64, f64)) -> f64| {
            tenths.iter().map(|tenth| 100.0 * of(tenth)).collect()
        };
        let calibration = Chart {
            title: "Flights that left late, by forecast chance, %".into(),
            labels: tenths.iter().map(|tenth| format!("{:.0}", 100.0 * tenth.1)).collect(),
            series: vec![
                ("forecast", percent(|tenth| tenth.1)),
                ("actual", percent(|tenth| tenth.2)),
            ],
        };
        let width = |case: &Case| case.odds.map_or(0.0, |[low, high, _]| (high - low).into());
        let rows = |groups: &[(String, Vec<&Case>)]| {
            let row = |(name, cases): &(String, Vec<&Case>)| {
                vec![
                    name.clone(),
                    cases.len().to_string(),
                    number(mean(cases, Case::held)),
                    number(mean(cases, width)),
                ]
            };
            Vec::from_iter(groups.iter().map(row)).into_iter()
        };
        Some(html! {
            h2 { "Ranges and probabilities" }
            p {
                "The range from P10 to P90 should hold 80% of flights. It held " (bounds(self.mae(Case::held))) " percent. "
                "The chance of leaving late was out by " (number(100.0 * late.calibration_error())) " points on average "
                "(the calibration error), and its AUC is " (number(late.auc())) "."
            }
            .charts {
                div { (table(&["The five worst days", "Flights", "Held, %", "Width, min"], rows(&self.days[..self.days.len().min(5)]))) }
                div { (table(&["Lead time", "Flights", "Held, %", "Width, min"], rows(&self.by_lead()))) }
                (calibration.lines(true))
            }
        })
    }

    /// The outcomes of all the data, the training period included.
    pub fn profile(&self) -> Html {
        let all = &Vec::from_iter(&self.evidence.all);
        let groups = [
            (
                "month",
                group(
                    all,
                    |case| case.local.month_and_day().0,
                    |month| MONTHS[month as usize - 1].into(),
                ),
            ),
            (
                "weekday",
                group(all, |case| case.local.weekday(), |day| WEEKDAYS[day as usize].into()),
            ),
            ("hour", if self.evidence.hourly { by_hour(all) } else { Vec::new() }),
            ("airport", busiest(by_airport(all))),
        ];
        let title = |by| {
            format!(
                "Mean {} by {by}{}",
                self.evidence.subject,
                self.evidence.unit.replace(' ', ", ")
            )
        };
        html! {
            h2 { "The data's own profile" }
            p { "What happened, in all the data given." }
            .charts {
                @for (by, groups) in groups.iter().filter(|(_, groups)| !groups.is_empty()) {
                    (chart(title(by), groups, &[("actual", &|case| case.outcome.into())]).bars())
                }
            }
        }
    }
}
