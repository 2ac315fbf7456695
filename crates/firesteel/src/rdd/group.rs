//! The values of one key.

use serde::{Deserialize, Serialize};

use crate::Record;
use crate::batch::Groups;

/// All values of one key, in the order of the input. It can be iterated any number of times.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let groups = sc.parallelize([('a', 1), ('a', 2)], 2).group_by_key();
/// let means = groups.map_values(|values| values.iter().sum::<i32>() as f64 / values.len() as f64);
/// assert_eq!(means.collect()?, [('a', 1.5)]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Group<V>(Vec<V>);

impl<V: Record> Group<V> {
    pub(super) fn each_of(
        Groups { lengths, values }: Groups<Vec<V>>,
    ) -> impl Iterator<Item = Self> {
        let mut values = values.into_iter();
        lengths.into_iter().map(move |length| Self(values.by_ref().take(length).collect()))
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none, as on one side of a `cogroup`.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A copy of each value.
    pub fn iter(&self) -> impl Iterator<Item = V> {
        self.0.iter().cloned()
    }

    /// All values in memory.
    pub fn into_vec(self) -> Vec<V> {
        self.0
    }
}

impl<V: Record> IntoIterator for Group<V> {
    type Item = V;
    type IntoIter = std::vec::IntoIter<V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<V> Default for Group<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
