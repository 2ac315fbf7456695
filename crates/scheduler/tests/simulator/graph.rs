//! Random lineage, and values that remember which map outputs they came from.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;

use fastrand::Rng;
use firesteel_scheduler::{Dependency, Lineage, Mapping, RddId};

const MAX_NODES: usize = 9;
const MAX_PARTITIONS: usize = 4;

#[derive(Default)]
pub(crate) struct Node {
    id: RddId,
    partitions: u32,
    dependencies: Vec<Dependency<Rdd>>,
    is_barrier: bool,
    /// Which shuffle it writes, if it writes one.
    pub(crate) shuffle: Option<usize>,
    /// It gives something else each time that it is computed.
    pub(crate) is_random: bool,
    /// As a writer, it gives the same records in other bytes each time.
    pub(crate) is_unsteady: bool,
    pub(crate) is_persisted: Cell<bool>,
    pub(crate) is_pinned: Cell<bool>,
}

#[derive(Clone)]
pub(crate) struct Rdd(pub(crate) Rc<Node>);

impl std::fmt::Debug for Rdd {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "rdd {}", self.0.id)
    }
}

impl Lineage for Rdd {
    fn id(&self) -> RddId {
        self.0.id
    }

    fn partitions(&self) -> u32 {
        self.0.partitions
    }

    fn dependencies(&self) -> Vec<Dependency<Self>> {
        self.0.dependencies.clone()
    }

    fn is_persisted(&self) -> bool {
        self.0.is_persisted.get()
    }

    fn is_pinned(&self) -> bool {
        self.0.is_pinned.get()
    }

    fn is_barrier(&self) -> bool {
        self.0.is_barrier
    }
}

impl Rdd {
    /// Whether any node that its stage may compute is a barrier.
    pub(crate) fn may_be_barrier(&self) -> bool {
        let is_so = |edge: &_| matches!(edge, Dependency::Narrow(up, _) if Rdd::may_be_barrier(up));
        self.0.is_barrier || self.0.dependencies.iter().any(is_so)
    }

    /// The hash of a partition in a run without faults, unless something in its lineage is random.
    pub(crate) fn clean_hash(&self, partition: u32) -> Option<u64> {
        let mut hash = Some(Value::new(self, partition).hash).filter(|_| !self.0.is_random)?;
        for (parent, partitions) in self.inputs(partition) {
            for partition in partitions {
                hash = mix(hash, parent.clean_hash(partition)?);
            }
        }
        Some(hash)
    }

    pub(crate) fn inputs(&self, index: u32) -> impl Iterator<Item = (&Self, std::ops::Range<u32>)> {
        self.0.dependencies.iter().map(move |edge| match edge {
            Dependency::Narrow(parent, rule) => (parent, rule.parents(index, parent.partitions())),
            Dependency::Shuffle(writer) => (writer, 0..writer.partitions()),
        })
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    /// The nodes that a user could hold.
    pub(crate) rdds: Vec<Rdd>,
    pub(crate) all: Vec<Rdd>,
    pub(crate) is_steady: bool,
}

impl Graph {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let mut graph = Self { is_steady: rng.u8(..3) == 0, ..Self::default() };
        let has_barriers = rng.u8(..5) == 0;
        for index in 0..rng.usize(2..=MAX_NODES) {
            let partitions = rng.u32(1..=MAX_PARTITIONS as u32);
            let parents: Vec<_> = (0..rng.usize(1..3)).filter_map(|_| graph.recent(rng)).collect();
            let mut edge = |(place, parent): (usize, Rdd)| match rng.u8(..5) {
                0 => Dependency::Narrow(parent, Mapping::Cycled),
                1 => Dependency::Narrow(parent, Mapping::Grouped(partitions)),
                _ => {
                    let is_unsteady = !graph.is_steady && rng.u8(..10) == 0;
                    let (shuffle, is_pinned) = (Some(2 * index + place), rng.bool().into());
                    let node = Node { shuffle, is_unsteady, is_pinned, ..Node::default() };
                    Dependency::Shuffle(graph.sink(&parent, node))
                }
            };
            let dependencies = parents.into_iter().enumerate().map(&mut edge).collect();
            let rdd = graph.add(Node {
                partitions,
                dependencies,
                is_barrier: has_barriers && rng.u8(..4) == 0,
                is_random: !graph.is_steady && rng.u8(..4) == 0,
                is_persisted: (rng.u8(..4) == 0).into(),
                is_pinned: (rng.u8(..4) > 0).into(),
                ..Node::default()
            });
            graph.rdds.push(rdd);
        }
        graph
    }

    /// Mostly one of the last nodes, so that lineage gets deep.
    pub(crate) fn recent(&self, rng: &mut Rng) -> Option<Rdd> {
        let reach = if rng.bool() { 2 } else { MAX_NODES };
        rng.choice(self.rdds.iter().rev().take(reach)).cloned()
    }

    pub(crate) fn sink(&mut self, parent: &Rdd, node: Node) -> Rdd {
        let dependencies = vec![Dependency::Narrow(parent.clone(), Mapping::OneToOne)];
        self.add(Node { partitions: parent.partitions(), dependencies, ..node })
    }

    pub(crate) fn result_of(&mut self, parent: &Rdd) -> Rdd {
        self.sink(parent, Node::default())
    }

    fn add(&mut self, node: Node) -> Rdd {
        let rdd = Rdd(Rc::new(Node { id: RddId(self.all.len() as u64), ..node }));
        self.all.push(rdd.clone());
        rdd
    }
}

pub(crate) fn mix(hash: u64, more: u64) -> u64 {
    foldhash::quality::FixedState::with_seed(0).hash_one((hash, more))
}

/// The content of a partition.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) hash: u64,
    /// The hash of each map output that it came from, and 0 for the others.
    origins: [u32; 2 * MAX_NODES * MAX_PARTITIONS],
    /// It came from two different outputs of one map, and so has lost or doubled records.
    pub(crate) is_mixed: bool,
}

impl Value {
    pub(crate) fn new(rdd: &Rdd, partition: u32) -> Self {
        Self { hash: mix(rdd.id().0, partition.into()), origins: [0; _], is_mixed: false }
    }

    pub(crate) fn take_in(&mut self, input: &Self) {
        self.hash = mix(self.hash, input.hash);
        self.is_mixed |= input.is_mixed;
        for (ours, &theirs) in self.origins.iter_mut().zip(&input.origins) {
            self.is_mixed |= *ours != 0 && theirs != 0 && *ours != theirs;
            *ours = theirs.max(*ours);
        }
    }

    pub(crate) fn mark_as_output(&mut self, shuffle: usize, map: u32) {
        self.origins[shuffle * MAX_PARTITIONS + map as usize] = self.hash as u32 | 1;
    }
}
