//! Prints a command's result: as JSON, or as the same fields laid out for reading.

use crate::terminal::printable;
use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::Value;
use std::io::{self, Write};

const LINE_WIDTH: usize = 100;

#[derive(Args)]
pub struct Show {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

/// A value on one line. A model file's own text must not steer the terminal.
fn text(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => printable(text),
        Value::Object(fields) => {
            let fields =
                fields.iter().map(|(key, value)| format!("{} {}", label(key), text(value)));
            Vec::from_iter(fields).join(", ")
        }
        other => printable(&other.to_string()),
    }
}

fn label(key: &str) -> String {
    printable(key).replace('_', " ")
}

fn keys(row: &Value) -> impl Iterator<Item = &String> {
    row.as_object().into_iter().flat_map(|fields| fields.keys())
}

/// Whether they are objects with the same fields.
fn is_table(rows: &[Value]) -> bool {
    rows.iter().all(|row| row.is_object() && keys(row).eq(keys(&rows[0])))
}

/// Aligned columns under their names, with numbers to the right.
fn tabulate(out: &mut impl Write, rows: &[Value], indent: usize) -> io::Result<()> {
    let mut lines = vec![" ".repeat(indent); rows.len() + 1];
    for key in keys(&rows[0]) {
        let cells = [label(key)].into_iter().chain(rows.iter().map(|row| text(&row[key])));
        let cells = Vec::from_iter(cells);
        let width =
            cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0).min(LINE_WIDTH);
        let numbers = rows[0][key].is_number();
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line +=
                &if numbers { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") };
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn lay_out(out: &mut impl Write, value: &Value, indent: usize) -> io::Result<()> {
    const COLUMN: usize = 28;
    for (key, value) in value.as_object().into_iter().flatten() {
        let mut line = format!("{:COLUMN$}", format!("{:indent$}{} ", "", label(key)));
        match value {
            Value::Object(_) => {
                writeln!(out, "{}", line.trim_end())?;
                lay_out(out, value, indent + 2)?;
                continue;
            }
            Value::Array(items) if items.is_empty() => line += "none",
            Value::Array(items) if is_table(items) => {
                writeln!(out, "{}", line.trim_end())?;
                tabulate(out, items, indent + 2)?;
                continue;
            }
            Value::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    if at > 0 && (item.is_object() || line.len() + text(item).len() > LINE_WIDTH) {
                        writeln!(out, "{}", line.trim_end())?;
                        line = " ".repeat(COLUMN);
                    }
                    line += &(text(item) + " ");
                }
            }
            _ => line += &text(value),
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// `value` as JSON, with the control characters that `serde_json` leaves (DEL and C1) escaped.
fn format_json(value: &Value) -> String {
    let mut json = String::new();
    for character in format!("{value:#}").chars() {
        match character {
            '\u{7f}'..='\u{9f}' => json += &format!("\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json
}

impl Show {
    pub fn print(&self, result: &impl Serialize) -> Result<()> {
        let (value, mut out) = (serde_json::to_value(result)?, io::stdout().lock());
        Ok(if self.json {
            writeln!(out, "{}", format_json(&value))
        } else {
            lay_out(&mut out, &value, 0)
        }?)
    }
}
