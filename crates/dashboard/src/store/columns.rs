//! How domain values go into columns and come out again.

use std::{error::Error, str::FromStr};

use nixfleet_core::model::time::Moment;
use rusqlite::{
    Row, ToSql,
    types::{ToSqlOutput, Type},
};
use serde::{Serialize, de::DeserializeOwned};

/// A value that is stored as JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        serde_json::to_string(&self.0)
            .map(ToSqlOutput::from)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

pub trait Columns {
    /// `NULL` reads as JSON's `null`.
    fn json<T: DeserializeOwned>(&self, column: usize) -> rusqlite::Result<T>;
    fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(
        &self,
        column: usize,
    ) -> rusqlite::Result<T>;
    fn moment(&self, column: usize) -> rusqlite::Result<Moment>;
    fn optional_moment(&self, column: usize) -> rusqlite::Result<Option<Moment>>;
    fn count(&self, column: usize) -> rusqlite::Result<u64>;
}

impl Columns for Row<'_> {
    fn json<T: DeserializeOwned>(&self, column: usize) -> rusqlite::Result<T> {
        let text = self.get_ref(column)?.as_str_or_null()?.unwrap_or("null");
        serde_json::from_str(text).map_err(|error| unreadable(column, error))
    }

    fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(
        &self,
        column: usize,
    ) -> rusqlite::Result<T> {
        self.get_ref(column)?.as_str()?.parse().map_err(|error| unreadable(column, error))
    }

    fn moment(&self, column: usize) -> rusqlite::Result<Moment> {
        self.get(column).map(Moment::from_millis)
    }

    fn optional_moment(&self, column: usize) -> rusqlite::Result<Option<Moment>> {
        Ok(self.get::<_, Option<i64>>(column)?.map(Moment::from_millis))
    }

    fn count(&self, column: usize) -> rusqlite::Result<u64> {
        self.get(column).map(i64::unsigned_abs)
    }
}

/// A count as SQLite's signed integer.
pub fn integer(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

fn unreadable(column: usize, error: impl Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
}
