//! A reducer's view of a shuffle: one request to each executor, and the answers in map order.

use std::collections::BTreeMap;
use std::ops::Range;

use firesteel_scheduler::MapStatuses;
use serde::{Deserialize, Serialize};

use super::{BlockId, BlockName, BlockService, Found, Owner, Query};
use crate::{Error, ExecutorId, Result, ShuffleId};

/// What a task wants from a shuffle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Selection {
    /// This part of every map output.
    Part(u32),
    /// For each listed map partition, this range of its parts.
    Ranges(Vec<(u32, Range<u32>)>),
}

pub(crate) struct ShuffleInput {
    shuffle: ShuffleId,
    statuses: MapStatuses,
    maps_held: BTreeMap<ExecutorId, u32>,
}

impl ShuffleInput {
    pub(crate) fn new(shuffle: ShuffleId, statuses: MapStatuses) -> Self {
        let mut maps_held = BTreeMap::new();
        for status in statuses.iter() {
            *maps_held.entry(status.executor).or_default() += 1;
        }
        Self { shuffle, statuses, maps_held }
    }

    pub(crate) fn locate(&self, blocks: &BlockService, selection: Selection) -> Result<Vec<Found>> {
        let mut all = Vec::new();
        for (holder, query) in self.queries(selection)? {
            all.append(&mut blocks.fetch(holder, &query)?);
        }
        all.retain(|found| self.map_of(found).is_some());
        all.sort_by_cached_key(|found| (self.map_of(found), found.index));
        Ok(all)
    }

    /// The map partition that wrote a piece, if the attempt is the one that the scheduler accepted.
    fn map_of(&self, found: &Found) -> Option<u32> {
        let BlockName::Output { partition, task } = found.block.name else { return None };
        (self.statuses.get(partition as usize)?.task == task).then_some(partition)
    }

    fn queries(&self, selection: Selection) -> Result<Vec<(ExecutorId, Query)>> {
        let shuffle = self.shuffle;
        match selection {
            Selection::Part(part) => {
                let ask = |(&holder, &maps)| (holder, Query::Reducer { shuffle, part, maps });
                Ok(self.maps_held.iter().map(ask).collect())
            }
            Selection::Ranges(ranges) => {
                let mut wanted: BTreeMap<ExecutorId, Vec<_>> = BTreeMap::new();
                for (partition, parts) in ranges {
                    let status = self.statuses.get(partition as usize);
                    let status = status.ok_or_else(|| Error::internal("no such map partition"))?;
                    let name = BlockName::Output { partition, task: status.task };
                    let block = BlockId { owner: Owner::Rdd(shuffle.0), name };
                    wanted.entry(status.executor).or_default().push((block, parts));
                }
                Ok(wanted
                    .into_iter()
                    .map(|(holder, parts)| (holder, Query::Parts(parts)))
                    .collect())
            }
        }
    }
}
