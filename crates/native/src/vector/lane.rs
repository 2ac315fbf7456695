//! Plain values side by side.

use std::sync::Arc;

use firesteel::Text;

/// A value that is cheap to have twice.
pub trait Cell: Default {
    fn share(&self) -> Self;
}

impl Cell for Text {
    #[inline]
    fn share(&self) -> Self {
        Text::share(self)
    }
}

macro_rules! copied_cells {
    ($($value:ty),*) => {$(
        impl Cell for $value {
            #[inline]
            fn share(&self) -> Self {
                *self
            }
        }
    )*};
}
copied_cells!(bool, i64, f64, u32, super::Pick, super::Span);

/// A value for each row, or one for all.
#[derive(Debug)]
pub struct Lane<T>(Arc<Vec<T>>);

impl<T> Clone for Lane<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> From<Vec<T>> for Lane<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Arc::new(values))
    }
}

impl<T: Cell> Lane<T> {
    /// The value of a row.
    #[inline(always)]
    pub fn at(&self, row: usize) -> &T {
        &self.0[if self.0.len() == 1 { 0 } else { row }]
    }

    /// The value of every row, if there is just one.
    pub(crate) fn constant(&self) -> Option<&T> {
        self.0.first().filter(|_| self.0.len() == 1)
    }

    /// All values, and perhaps some that no row has.
    pub(crate) fn stored(&self) -> &[T] {
        &self.0
    }

    pub(crate) fn gather(&self, rows: &[u32]) -> Self {
        match self.stored() {
            [_] => self.clone(),
            values => Vec::from_iter(rows.iter().map(|&row| values[row as usize].share())).into(),
        }
    }

    /// The values of the first rows. They are moved, unless another lane shares them.
    pub fn into_values(self, rows: usize) -> Vec<T> {
        match Arc::try_unwrap(self.0) {
            Ok(mut values) if values.len() >= rows => {
                values.truncate(rows);
                values
            }
            kept => {
                let lane = Self(kept.map_or_else(|shared| shared, Arc::new));
                match lane.constant() {
                    Some(value) => (0..rows).map(|_| value.share()).collect(),
                    None => lane.0[..rows].iter().map(T::share).collect(),
                }
            }
        }
    }
}
