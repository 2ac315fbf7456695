//! How many partitions a shuffle makes, and which of them a key goes to, unless the user says.

use firesteel_engine::Result;
use serde::{Deserialize, Serialize};

use crate::batch::HashKeys;
use crate::plan::{Assign, Dataset, Partitioner};

/// Default partition counts add up to this and no further, so that they cannot compound in a loop.
const DEFAULT_PARTITIONS_CAP: u32 = 200;

/// Sends a key to the partition that its stable hash names.
#[derive(Debug, Serialize, Deserialize)]
pub struct HashPartitioner;

impl<K: HashKeys> Partitioner<K> for HashPartitioner {
    fn start(&self, count: u32) -> Result<Assign<K>> {
        let mut hashes = Vec::new();
        Ok(Box::new(move |keys, partitions| {
            hashes.clear();
            keys.stable_hashes(&mut hashes)?;
            match count.is_power_of_two() {
                true => partitions.extend(hashes.iter().map(|&hash| hash as u32 & (count - 1))),
                false => {
                    partitions.extend(hashes.iter().map(|h| h.rem_euclid(count.into()) as u32))
                }
            }
            Ok(())
        }))
    }
}

/// The partitions of a keyed operator over these inputs, when the user names no number:
/// `spark.default.parallelism` if it is set, and otherwise as many as their union has.
pub fn default_partitions<A, B>(first: &Dataset<A>, second: Option<&Dataset<B>>) -> Result<u32> {
    let inputs = [Some(first.planned()?), second.map(Dataset::planned).transpose()?];
    let total = match inputs {
        [Some(a), Some(b)] if a.partitioning.is_some() && a.partitioning == b.partitioning => {
            a.partitions()
        }
        _ => inputs.iter().flatten().map(|input| input.partitions()).sum(),
    };
    let cap =
        inputs.iter().flatten().map(|input| input.width).fold(DEFAULT_PARTITIONS_CAP, u32::max);
    Ok(first.application().driver().configured_parallelism().unwrap_or(total.clamp(1, cap)))
}

/// The partition counts through which a tree of `depth` levels narrows `partitions` partial
/// results, before the driver folds the last of them.
pub fn tree_levels(mut partitions: u32, depth: u32) -> Vec<u32> {
    let fan_in = (f64::from(partitions).powf(1.0 / f64::from(depth.max(1))).ceil() as u32).max(2);
    let mut levels = Vec::new();
    while partitions > fan_in + partitions.div_ceil(fan_in) {
        partitions = partitions.div_ceil(fan_in);
        levels.push(partitions);
    }
    levels
}
