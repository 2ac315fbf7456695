//! The values of one key.

use std::fmt;

use firesteel_engine::TaskEnv;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Record;
use crate::ops::Groups;
use crate::spill::{Run, RunReader};

/// All values of one key, in the order of the input. It can be iterated any number of times.
///
/// It may be larger than memory: the values then stream from disk.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let groups = sc.parallelize([('a', 1), ('a', 2)], 2).group_by_key();
/// let means = groups.map_values(|values| values.iter().sum::<i32>() as f64 / values.len() as f64);
/// assert_eq!(means.collect()?, [('a', 1.5)]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
pub struct Group<V> {
    in_memory: Vec<V>,
    on_disk: Option<Run<Vec<V>>>,
}

impl<V: Record> Group<V> {
    pub(super) fn each_of(
        Groups { lengths, values, on_disk }: Groups<Vec<V>>,
    ) -> impl Iterator<Item = Self> {
        let (mut values, mut on_disk) = (values.into_iter(), on_disk.into_iter().peekable());
        lengths.into_iter().enumerate().map(move |(row, length)| Self {
            in_memory: values.by_ref().take(length).collect(),
            on_disk: on_disk.next_if(|(owner, _)| *owner == row).map(|(_, run)| run),
        })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.in_memory.len() + self.on_disk.as_ref().map_or(0, Run::rows)
    }

    /// Whether there are none, as on one side of a `cogroup`.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of each value.
    pub fn iter(&self) -> impl Iterator<Item = V> {
        let on_disk = Self { in_memory: Vec::new(), on_disk: self.on_disk.clone() };
        self.in_memory.iter().cloned().chain(on_disk)
    }

    /// All values, in memory.
    pub fn into_vec(self) -> Vec<V> {
        if self.on_disk.is_some() { self.into_iter().collect() } else { self.in_memory }
    }
}

impl<V: Record> IntoIterator for Group<V> {
    type Item = V;
    type IntoIter = GroupValues<V>;

    fn into_iter(self) -> GroupValues<V> {
        GroupValues {
            batch: self.in_memory.into_iter(),
            unread: self.on_disk.map(|run| run.read()),
        }
    }
}

/// The iterator of a [`Group`]. If its file cannot be read, it panics, and the task fails with that error.
pub struct GroupValues<V> {
    batch: std::vec::IntoIter<V>,
    unread: Option<RunReader<Vec<V>>>,
}

impl<V: Record> GroupValues<V> {
    #[inline(never)]
    fn refill(&mut self) -> Option<V> {
        let batch = self.unread.as_mut()?.next()?.unwrap_or_else(|error| {
            TaskEnv::current().inspect(|task| task.fail(error.clone()));
            panic!("{error}")
        });
        self.batch = batch.into_iter();
        self.batch.next()
    }
}

impl<V: Record> Iterator for GroupValues<V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.batch.next().or_else(|| self.refill())
    }
}

impl<V> Default for Group<V> {
    fn default() -> Self {
        Self { in_memory: Vec::new(), on_disk: None }
    }
}

impl<V: Record + PartialEq> PartialEq for Group<V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<V: Record + fmt::Debug> fmt::Debug for Group<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl<V: Record> Serialize for Group<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.on_disk {
            Some(_) => self.clone().into_vec().serialize(serializer),
            None => self.in_memory.serialize(serializer),
        }
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Group<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|in_memory| Self { in_memory, on_disk: None })
    }
}
