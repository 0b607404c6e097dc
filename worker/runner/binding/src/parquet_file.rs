//! The rows of a Parquet file as JSON, a page at a time, through Apache Arrow's reader.

use std::fs::File;

use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use serde_json::{Value, json};

use crate::{Bytes, Failure, Reply, reply};

/// Each value that is held keeps its whole page in memory.
const VALUES_HELD: usize = 16;

/// The rows that are left in an open file.
pub struct Rows(RowIter<'static>);

/// Parquet gives every row every field, so a null is one that the row lacks.
fn object_of(row: &Row) -> Value {
    row.get_column_iter()
        .filter(|(_, field)| !matches!(field, Field::Null))
        .map(|(name, field)| (name.as_str(), value_of(field)))
        .collect()
}

fn value_of(field: &Field) -> Value {
    match field {
        // Some writers do not mark their text as text.
        Field::Bytes(bytes) => match bytes.as_utf8() {
            Ok(text) => text.into(),
            Err(_) => json!({"bytes": bytes.len()}),
        },
        Field::Group(row) => object_of(row),
        Field::ListInternal(list) => list.elements().iter().map(value_of).collect(),
        Field::MapInternal(map) => {
            let name = |key| match value_of(key) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            map.entries()
                .iter()
                .map(|(key, value)| (name(key), value_of(value)))
                .collect()
        }
        other => other.to_json_value(),
    }
}

/// Whether the values, with their names, take over `limit` bytes. The footer
/// alone cannot say: a dictionary stores a repeated text once.
fn exceeds(file: &SerializedFileReader<File>, limit: u64) -> Result<bool, Failure> {
    let (mut stored, mut bytes) = (0_u64, 0_u64);
    for column in file
        .metadata()
        .row_groups()
        .iter()
        .flat_map(|g| g.columns())
    {
        let name = column.column_descr().name().len() as u64 + r#""":0,"#.len() as u64;
        stored = stored.saturating_add(column.uncompressed_size().try_into()?);
        bytes = bytes.saturating_add(name.saturating_mul(column.num_values().try_into()?));
    }
    if stored.max(bytes) > limit {
        return Ok(true);
    }
    for index in 0..file.num_row_groups() {
        let group = file.get_row_group(index)?;
        for column in 0..group.num_columns() {
            let ColumnReader::ByteArrayColumnReader(mut texts) = group.get_column_reader(column)?
            else {
                continue;
            };
            loop {
                let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
                let (.., levels) = texts.read_records(
                    VALUES_HELD,
                    Some(&mut defined),
                    Some(&mut repeated),
                    &mut values,
                )?;
                bytes += values.iter().map(|text| text.len() as u64).sum::<u64>();
                if bytes > limit {
                    return Ok(true);
                }
                if levels == 0 {
                    break;
                }
            }
        }
    }
    Ok(false)
}

/// # Safety
/// `path` must be readable and `out` writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_parquet_open(
    path: Bytes,
    limit: u64,
    out: *mut *mut Rows,
) -> Reply {
    reply(|| {
        let file = SerializedFileReader::new(File::open(unsafe { path.text() }?)?)?;
        if !exceeds(&file, limit)? {
            let rows = RowIter::from_file_into(Box::new(file)).with_batch_size(VALUES_HELD);
            unsafe { *out = Box::into_raw(Box::new(Rows(rows))) };
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn temper_parquet_next(rows: &mut Rows) -> Reply {
    reply(|| match rows.0.next() {
        Some(row) => Ok(serde_json::to_vec(&object_of(&row?))?),
        None => Ok(Vec::new()),
    })
}

/// # Safety
/// `rows` must come from `temper_parquet_open`, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_parquet_close(rows: *mut Rows) {
    drop(unsafe { Box::from_raw(rows) });
}
