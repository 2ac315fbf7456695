//! A reducer's view of a shuffle: one request to each executor, and the answers in map order.

use std::collections::BTreeMap;
use std::ops::Range;

use firesteel_scheduler::MapStatuses;
use serde::{Deserialize, Serialize};

use super::{BlockId, BlockName, BlockService, Found, Owner, Query};
use crate::{Error, ExecutorId, Missing, Result, ShuffleId};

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
    /// The executors that hold outputs, each with the number of one of its maps.
    holders: BTreeMap<ExecutorId, u32>,
}

impl ShuffleInput {
    pub(crate) fn new(shuffle: ShuffleId, statuses: MapStatuses) -> Self {
        let mut holders = BTreeMap::new();
        holders.extend(statuses.iter().map(|status| status.executor).zip(0..));
        Self { shuffle, statuses, holders }
    }

    pub(crate) fn locate(&self, blocks: &BlockService, selection: Selection) -> Result<Vec<Found>> {
        let mut all = Vec::new();
        for (holder, query) in self.queries(selection)? {
            let gone = || {
                let message = format!("executor {holder} no longer holds its map outputs");
                Error::fetch_failed(message, Some(Missing::MapOutput(holder)))
            };
            all.append(&mut blocks.find(holder, &query)?.ok_or_else(gone)?);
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

    fn output_of(&self, partition: u32) -> Result<(ExecutorId, BlockId)> {
        let status = self.statuses.get(partition as usize);
        let status = status.ok_or_else(|| Error::internal("no such map partition"))?;
        let name = BlockName::Output { partition, task: status.task };
        Ok((status.executor, BlockId { owner: Owner::Rdd(self.shuffle.0), name }))
    }

    fn queries(&self, selection: Selection) -> Result<Vec<(ExecutorId, Query)>> {
        match selection {
            Selection::Part(part) => {
                let ask = |(holder, witness)| (holder, Query::Reducer { witness, part });
                self.holders.values().map(|&map| self.output_of(map).map(ask)).collect()
            }
            Selection::Ranges(ranges) => {
                let mut wanted: BTreeMap<ExecutorId, Vec<_>> = BTreeMap::new();
                for (map, parts) in ranges {
                    let (holder, block) = self.output_of(map)?;
                    wanted.entry(holder).or_default().push((block, parts));
                }
                Ok(wanted
                    .into_iter()
                    .map(|(holder, parts)| (holder, Query::Parts(parts)))
                    .collect())
            }
        }
    }
}
