//! Reads a Parquet file through Arrow, in batches of rows, and only the columns that are needed.

use super::arrow_cells::{CellWriter, ColumnType, create_cell_writer};
use super::decode;
use crate::read::limits::{self, Account};
use crate::read::source::storage::{Region, RegionReader};
use crate::read::table::{Records, Role, Table};
use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use bytes::Bytes;
use csv::ByteRecord;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowBinaryType, ProjectionMask};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

const BATCH_ROWS: usize = 1024;
/// The decompressed size that a row is charged as, since run-length encoding stores it in no bytes.
const BYTES_PER_ROW: u64 = 16;
/// A longer cell is charged each time that it is read, since a dictionary stores it only once.
const FREE_CELL_BYTES: usize = 1024;

impl Length for Region {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for Region {
    type T = RegionReader;

    fn get_read(&self, start: u64) -> ParquetResult<RegionReader> {
        let mut reader = self.reader();
        reader.seek(SeekFrom::Start(start))?;
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let out_of_bounds = || ParquetError::EOF(format!("no {length} bytes at offset {start}"));
        let region = self.slice(start, length as u64).ok_or_else(out_of_bounds)?;
        let mut bytes = vec![0; length];
        region.reader().read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

struct Column {
    /// Its index among the file's leaf columns.
    leaf_index: usize,
    column_type: ColumnType,
    is_needed: bool,
    /// Writes its cells of the current batch.
    writer: Option<CellWriter>,
}

struct Batches<'a> {
    region: Region,
    metadata: ArrowReaderMetadata,
    account: &'a Account,
    columns: Vec<Column>,
    has_time_index: bool,
    /// Created for the first row, when the needed columns are known.
    reader: Option<ParquetRecordBatchReader>,
    /// The unread rows of the current batch.
    batch_rows: Range<usize>,
    row_count: u64,
    declared_row_count: u64,
    cell: Vec<u8>,
}

/// Appends the leaves of `array` to `leaves`, in the file's order. Each is the array of the values,
/// followed by the structs that contain it.
fn collect_leaves(array: &ArrayRef, ancestors: &[ArrayRef], leaves: &mut Vec<Vec<ArrayRef>>) {
    let lineage = [std::slice::from_ref(array), ancestors].concat();
    match array.as_struct_opt() {
        Some(it) => it.columns().iter().for_each(|child| collect_leaves(child, &lineage, leaves)),
        None => leaves.push(lineage),
    }
}

impl Batches<'_> {
    /// Reads the next batch, which is empty at the end of the file.
    fn read_batch(&mut self) -> Result<()> {
        let mut columns = Vec::from_iter(self.columns.iter_mut().filter(|it| it.is_needed));
        columns.sort_by_key(|column| column.leaf_index);
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => {
                let leaf_indices = columns.iter().map(|column| column.leaf_index);
                let mask = ProjectionMask::leaves(self.metadata.parquet_schema(), leaf_indices);
                let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                    self.region.clone(),
                    self.metadata.clone(),
                );
                self.reader
                    .insert(builder.with_projection(mask).with_batch_size(BATCH_ROWS).build()?)
            }
        };
        let batch = reader.next().transpose()?;
        self.batch_rows = 0..batch.as_ref().map_or(0, |batch| batch.num_rows());
        let expected = self.declared_row_count;
        let actual = self.row_count + self.batch_rows.end as u64;
        ensure!(
            actual == expected || (actual < expected && batch.is_some()),
            "row count mismatch: the footer declares {expected}, but {actual} were read"
        );
        let Some(batch) = batch else { return Ok(()) };
        let mut leaves = Vec::new();
        batch.columns().iter().for_each(|array| collect_leaves(array, &[], &mut leaves));
        ensure!(leaves.len() == columns.len(), "its schema does not match its columns");
        for (column, lineage) in columns.into_iter().zip(leaves) {
            let write_value = create_cell_writer(&lineage[0], &column.column_type)?;
            let nulls = Vec::from_iter(lineage.iter().filter_map(Array::logical_nulls));
            column.writer = Some(Box::new(move |row, cell| {
                if nulls.iter().any(|it| it.is_null(row)) { Ok(()) } else { write_value(row, cell) }
            }));
        }
        Ok(())
    }
}

impl Records for Batches<'_> {
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        if self.batch_rows.is_empty() {
            decode("Parquet", || self.read_batch())?;
        }
        let Some(row) = self.batch_rows.next() else { return Ok(None) };
        self.row_count += 1;
        record.clear();
        for column in &self.columns {
            self.cell.clear();
            if let Some(write_cell) = &column.writer {
                write_cell(row, &mut self.cell)?;
                match self.cell.len() {
                    // A null is a missing value even where the whole row is null, unlike an empty line.
                    0 => self.cell.extend(b"NA"),
                    1..=FREE_CELL_BYTES => {}
                    length => limits::check_row(length)
                        .and_then(|()| self.account.charge(length as u64))
                        .with_context(|| format!("row {}", self.row_count))?,
                }
            }
            record.push_field(&self.cell);
        }
        Ok(Some(self.row_count))
    }

    fn need_only(&mut self, columns: &[usize]) {
        self.columns.iter_mut().for_each(|column| column.is_needed = false);
        columns.iter().for_each(|&index| self.columns[index].is_needed = true);
    }

    fn set_role(&mut self, column: usize, role: Role) {
        self.columns[column].column_type.role = Some(role);
    }

    fn get_time_index(&self) -> Option<usize> {
        self.has_time_index.then_some(0)
    }
}

/// `node` with its strings as plain byte arrays. Arrow refuses a whole file for one string that is
/// not UTF-8, where a CSV file loses at most the cell.
fn remove_string_annotations(node: &TypePtr) -> ParquetResult<TypePtr> {
    let info = node.get_basic_info();
    let stripped = match &**node {
        Type::GroupType { fields, .. } => Type::GroupType {
            basic_info: info.clone(),
            fields: fields.iter().map(remove_string_annotations).collect::<Result<_, _>>()?,
        },
        Type::PrimitiveType { physical_type: PhysicalType::BYTE_ARRAY, .. }
            if info.converted_type() != ConvertedType::DECIMAL =>
        {
            let builder = Type::primitive_type_builder(node.name(), PhysicalType::BYTE_ARRAY);
            builder.with_repetition(info.repetition()).build()?
        }
        Type::PrimitiveType { .. } => return Ok(node.clone()),
    };
    Ok(Arc::new(stripped))
}

/// The name and description of each column that is not in a list.
fn list_columns(metadata: &ArrowReaderMetadata) -> Result<Vec<(String, Column)>> {
    let mut data_types = Vec::new();
    metadata.schema().fields().filter_leaves(|_, field| {
        data_types.push(match field.data_type() {
            DataType::Dictionary(_, values) => (**values).clone(),
            other => other.clone(),
        });
        false
    });
    let descriptors = metadata.parquet_schema().columns();
    ensure!(data_types.len() == descriptors.len(), "its schema does not match its columns");
    let mut keys = metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let has_arrow_schema = keys.any(|it| it.key == ARROW_SCHEMA_META_KEY);
    let mut columns = Vec::new();
    for (leaf_index, (descriptor, data_type)) in descriptors.iter().zip(data_types).enumerate() {
        // INT96 is an instant, unless an Arrow schema says that the writer had no time zone.
        let is_utc = matches!(data_type, DataType::Timestamp(_, Some(_)))
            || (descriptor.physical_type() == PhysicalType::INT96 && !has_arrow_schema);
        if descriptor.max_rep_level() == 0 {
            let column_type = ColumnType { data_type, is_utc, role: None };
            let column = Column { leaf_index, column_type, is_needed: true, writer: None };
            columns.push((descriptor.path().string(), column));
        }
    }
    Ok(columns)
}

/// Opens the Parquet file in `region`, and charges its decompressed size to `account`.
/// Lists are left out. So is an unnamed pandas index, unless it holds times.
pub fn open_parquet<'a>(region: &Region, account: &'a Account) -> Result<Table<'a>> {
    let (mut columns, metadata) = decode("Parquet", || {
        let declared = ArrowReaderMetadata::load(region, ArrowReaderOptions::new())?;
        let schema = remove_string_annotations(&declared.parquet_schema().root_schema_ptr())?;
        // Views into a dictionary do not copy its strings for each row.
        let options = ArrowReaderOptions::new()
            .with_parquet_schema(Arc::new(SchemaDescriptor::new(schema)))
            .with_skip_arrow_metadata(true)
            .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
        Ok((list_columns(&declared)?, ArrowReaderMetadata::load(region, options)?))
    })?;
    let mut declared_row_count = 0;
    for group in metadata.metadata().row_groups() {
        account.charge(group.num_rows().unsigned_abs().saturating_mul(BYTES_PER_ROW))?;
        declared_row_count += group.num_rows().unsigned_abs();
        for chunk in group.columns() {
            account.charge(chunk.uncompressed_size().unsigned_abs())?;
        }
    }
    let indices = columns.extract_if(.., |(name, _)| name.starts_with("__index_level_"));
    let time_indices = Vec::from_iter(indices.filter(|(_, it)| it.column_type.has_dates()));
    let has_time_index = time_indices.len() == 1;
    if let Ok([(_, column)]) = <[_; 1]>::try_from(time_indices) {
        columns.insert(0, (String::new(), Column { is_needed: false, ..column }));
    }
    let (header, columns) = columns.into_iter().unzip();
    let records = Box::new(Batches {
        region: region.clone(),
        metadata,
        account,
        columns,
        has_time_index,
        reader: None,
        batch_rows: 0..0,
        row_count: 0,
        declared_row_count,
        cell: Vec::new(),
    });
    Ok(Table { titles: Vec::new(), header, delimiter: b',', records })
}
