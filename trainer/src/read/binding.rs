//! Binds a table's columns to fields, together with what its header does not show: partition
//! columns, an unnamed time index, and how typed cells must be converted.

use super::layout::{Columns, Field, Kind, Layout};
use super::source::Partition;
use super::table::{self, Records, Role, Table};
use super::{ColumnMap, Unit};
use anyhow::Result;
use csv::ByteRecord;

/// The fields that hold a date, by name.
const DATE_FIELDS: [&str; 3] = ["observed_at", "time", "date"];
const DATE_PART_FIELDS: [&str; 7] =
    ["year", "month", "day", "local_year", "local_month", "local_day", "local_hour"];

fn find_field<F: Field>(name: &str) -> Option<F> {
    F::ALL.iter().find(|it| it.1 == name).map(|it| it.0)
}

fn find_column<F: Field>(columns: &Columns<F>, field_name: &str) -> Option<usize> {
    Some(columns.get(find_field(field_name)?)?.0)
}

/// Prefixes each row with constant cells.
struct PrefixedRecords<'a> {
    prefix: ByteRecord,
    records: Box<dyn Records + 'a>,
    buffer: ByteRecord,
}

impl Records for PrefixedRecords<'_> {
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        let line = self.records.next(&mut self.buffer)?;
        record.clear();
        if !table::is_blank(&self.buffer) {
            record.extend(self.prefix.iter().chain(&self.buffer));
        }
        Ok(line)
    }

    fn need_only(&mut self, columns: &[usize]) {
        let inner = columns.iter().filter_map(|column| column.checked_sub(self.prefix.len()));
        self.records.need_only(&Vec::from_iter(inner));
    }

    fn set_role(&mut self, column: usize, role: Role) {
        if let Some(column) = column.checked_sub(self.prefix.len()) {
            self.records.set_role(column, role);
        }
    }

    fn get_time_index(&self) -> Option<usize> {
        Some(self.records.get_time_index()? + self.prefix.len())
    }
}

/// Adds the columns of `partition` that supply a field that `table` lacks.
pub fn add_partition<'a, F: Field>(
    table: Table<'a>,
    partition: &Partition,
    kind: &Kind<F>,
    map: &ColumnMap,
) -> Result<Table<'a>> {
    if partition.is_empty() {
        return Ok(table);
    }
    // Of equal names the first is bound: the file's own, and then the innermost directory's.
    let names = partition.iter().rev().map(|(name, _)| name);
    let (_, columns) =
        kind.bind(&Vec::from_iter(table.header.iter().chain(names).cloned()), map)?;
    let own_count = table.header.len();
    // `year=/month=/day=` is often the day of the export, so it never overrides the rows' dates.
    let mut date_columns = DATE_FIELDS.iter().filter_map(|name| find_column(&columns, name));
    let has_date = date_columns.any(|column| column < own_count);
    let is_overridden = |column| {
        has_date && DATE_PART_FIELDS.iter().any(|it| find_column(&columns, it) == Some(column))
    };
    let (mut header, values): (Vec<_>, Vec<_>) = columns
        .used()
        .filter(|&column| column >= own_count && !is_overridden(column))
        .map(|column| partition[partition.len() - 1 - (column - own_count)].clone())
        .unzip();
    if header.is_empty() {
        return Ok(table);
    }
    header.extend(table.header);
    let records = PrefixedRecords {
        prefix: values.into(),
        records: table.records,
        buffer: ByteRecord::new(),
    };
    Ok(Table { header, records: Box::new(records), ..table })
}

/// Binds the named columns of `table`, and then its unnamed time index to the missing time field.
pub fn bind_columns<F: Field>(
    table: &Table,
    kind: &'static Kind<F>,
    map: &ColumnMap,
) -> Result<(&'static Layout<F>, Columns<F>)> {
    let (layout, mut columns) = kind.bind(&table.header, map)?;
    if let Some(column) = table.records.get_time_index() {
        let is_bound = |name| find_column(&columns, name).is_some();
        let can_derive_schedule = is_bound("actual_departure") && is_bound("departure_delay");
        let schedule = (!can_derive_schedule).then_some("scheduled_departure");
        let mut fields = schedule.into_iter().chain(DATE_FIELDS).filter_map(find_field);
        if let Some(field) = fields.find(|&field| !columns.has(field)) {
            columns.set(field, column);
        }
    }
    Ok((layout, columns))
}

/// Tells `records` how each of the bound `columns` will be parsed.
pub fn assign_roles<F: Field>(records: &mut dyn Records, columns: &Columns<F>, map: &ColumnMap) {
    const TIME_SUFFIXES: [&str; 4] = ["_departure", "_arrival", "_at", "_date"];
    for &(field, name, _) in F::ALL {
        let Some((column, unit)) = columns.get(field) else { continue };
        let is_time =
            DATE_FIELDS.contains(&name) || TIME_SUFFIXES.iter().any(|it| name.ends_with(it));
        let role = match unit.filter(|unit| unit.measures_the_same_as(Unit::Minutes)) {
            Some(unit) => Role::Duration { unit, is_explicit: map.units.contains_key(name) },
            None if is_time => Role::Time,
            None => Role::Other,
        };
        records.set_role(column, role);
    }
}
