//! Random pipelines against a plain model.
//!
//! The model holds partitions as vectors and copies the engine's rules of order. It cannot know
//! where a hash sends a key, so keyed steps use a partitioner of the test's own.

use std::collections::HashMap;

use firesteel::{Context, Partitioner, Rdd, StorageLevel, capture};
use proptest::prelude::*;

use crate::{CLUSTER, context, property_runner};

type Row = (i64, String);
type Model = Vec<Vec<Row>>;

#[derive(Clone, Debug)]
enum Step {
    Rekey(i64),
    Filter(i64),
    Repeat,
    Union,
    Coalesce(usize),
    Repartition(usize),
    Persist(bool),
    Sort(bool, usize),
    Number,
    Cartesian,
    Reduce(usize),
    Group(usize),
    Join(u8, usize),
}

fn step() -> impl Strategy<Value = Step> {
    let count = || 1..6usize;
    prop_oneof![
        prop_oneof![1..20i64, 1000..3000i64].prop_map(Step::Rekey),
        (2..5i64).prop_map(Step::Filter),
        Just(Step::Repeat),
        Just(Step::Union),
        count().prop_map(Step::Coalesce),
        count().prop_map(Step::Repartition),
        any::<bool>().prop_map(Step::Persist),
        (any::<bool>(), count()).prop_map(|(descending, n)| Step::Sort(descending, n)),
        Just(Step::Number),
        Just(Step::Cartesian),
        count().prop_map(Step::Reduce),
        count().prop_map(Step::Group),
        (0..6u8, count()).prop_map(|(kind, n)| Step::Join(kind, n)),
    ]
}

/// Depends on the order of its arguments and on how they are bracketed, and stays short.
fn blend(a: String, b: String) -> String {
    let hash = crc32fast::hash(format!("{a}+{b}").as_bytes());
    format!("{hash:x}").repeat(1 + hash as usize % 4)
}

fn repeat((key, value): Row) -> Vec<Row> {
    vec![(key, value); key as usize % 3]
}

fn show(value: impl std::fmt::Debug) -> String {
    blend(format!("{value:?}"), String::new())
}

fn other_rows() -> Vec<Row> {
    (0..40).map(|n| (n * n % 23, n.to_string())).collect()
}

fn by_modulo(count: usize) -> Partitioner<i64> {
    Partitioner::custom(count, capture!([count] | key | *key as usize % count))
}

fn apply(sc: &Context, rdd: Rdd<Row>, step: &Step) -> Rdd<Row> {
    let other = sc.parallelize(other_rows(), 2);
    let stepped = match *step {
        Step::Rekey(modulus) => {
            rdd.map(capture!([modulus] | (k, v) | ((k * 31 + v.len() as i64) % modulus, v)))
        }
        Step::Filter(modulus) => rdd.filter(capture!([modulus] | (k, _) | k % modulus != 0)),
        Step::Repeat => rdd.flat_map(repeat),
        Step::Union => rdd.union(&other),
        Step::Coalesce(count) => rdd.coalesce(count),
        Step::Repartition(count) => rdd.repartition(count),
        Step::Persist(in_memory) => {
            rdd.persist(if in_memory { StorageLevel::MemoryOnly } else { StorageLevel::DiskOnly })
        }
        Step::Sort(false, count) => rdd.shuffle_into(count).sort_by_key().coalesce(1),
        Step::Sort(true, count) => rdd.shuffle_into(count).sort_by_key_descending().coalesce(1),
        Step::Number => rdd.zip_with_index().map(|((k, v), index)| (index as i64, show((k, v)))),
        Step::Cartesian => sc.range(0..2, 1).cartesian(&rdd).map(|(n, (k, v))| (k + n, v)),
        Step::Reduce(count) => rdd.partition_by(by_modulo(count)).reduce_by_key(blend),
        Step::Group(count) => {
            rdd.partition_by(by_modulo(count)).group_by_key().map_values(|g| show(g.into_vec()))
        }
        Step::Join(kind, count) => {
            let left = rdd.partition_by(by_modulo(count));
            match kind {
                0 => left.join(&other).map_values(|(a, b)| show((Some(a), Some(b)))),
                1 => left.left_outer_join(&other).map_values(|(a, b)| show((Some(a), b))),
                2 => left.right_outer_join(&other).map_values(|(a, b)| show((a, Some(b)))),
                3 => left.full_outer_join(&other).map_values(show),
                4 => left.subtract_by_key(&other),
                _ => left.cogroup(&other).map_values(|(a, b)| show((a.into_vec(), b.into_vec()))),
            }
        }
    };
    // Forgets the partitioner, which the model does not track.
    stepped.map(|row| row)
}

fn slices<T: Clone>(all: &[T], count: usize) -> Vec<Vec<T>> {
    (0..count).map(|i| all[i * all.len() / count..(i + 1) * all.len() / count].to_vec()).collect()
}

/// For each partition, its keys in the order first seen, each with its left and right values.
fn cogroup(left: Model, right: Vec<Row>, count: usize) -> Vec<Vec<(i64, [Vec<String>; 2])>> {
    let (mut partitions, mut places) = (vec![Vec::new(); count], HashMap::new());
    for (side, rows) in [left.concat(), right].into_iter().enumerate() {
        for (key, value) in rows {
            let partition: &mut Vec<(i64, [Vec<String>; 2])> =
                &mut partitions[key as usize % count];
            let place = *places.entry(key).or_insert(partition.len());
            partition.resize(partition.len().max(place + 1), (key, Default::default()));
            partition[place].1[side].push(value);
        }
    }
    partitions
}

fn join(kind: u8, [left, right]: [Vec<String>; 2]) -> Vec<String> {
    let padded = |values: &[String], pad: bool| -> Vec<_> {
        if values.is_empty() && pad {
            vec![None]
        } else {
            values.iter().cloned().map(Some).collect()
        }
    };
    match kind {
        4 => left.into_iter().filter(|_| right.is_empty()).collect(),
        5 => vec![show((left, right))],
        _ => {
            let rights = padded(&right, kind & 1 != 0);
            padded(&left, kind & 2 != 0)
                .iter()
                .flat_map(|a| rights.iter().map(move |b| show((a, b))))
                .collect()
        }
    }
}

fn each<T>(partitions: Vec<Vec<T>>, mut expand: impl FnMut(T) -> Vec<Row>) -> Model {
    partitions.into_iter().map(|rows| rows.into_iter().flat_map(&mut expand).collect()).collect()
}

fn apply_to_model(model: Model, step: &Step) -> Model {
    match *step {
        Step::Rekey(modulus) => {
            each(model, |(k, v)| vec![((k * 31 + v.len() as i64) % modulus, v)])
        }
        Step::Filter(modulus) => {
            each(model, |row| Vec::from_iter((row.0 % modulus != 0).then_some(row)))
        }
        Step::Repeat => each(model, repeat),
        Step::Union => [model, slices(&other_rows(), 2)].concat(),
        Step::Coalesce(count) => {
            slices(&model, count.min(model.len())).iter().map(|g| g.concat()).collect()
        }
        Step::Repartition(count) => {
            let mut dealt = vec![Vec::new(); count];
            for (first, rows) in model.into_iter().enumerate() {
                (first..).zip(rows).for_each(|(turn, row)| dealt[turn % count].push(row));
            }
            dealt
        }
        Step::Persist(_) => model,
        Step::Sort(descending, _) => {
            let mut all = model.concat();
            all.sort_by_key(|(key, _)| if descending { -key } else { *key });
            vec![all]
        }
        Step::Number => {
            let mut indices = 0..;
            each(model, |row| Vec::from_iter(indices.next().map(|index| (index, show(row)))))
        }
        Step::Cartesian => {
            let shifted = |rows: &Vec<Row>| {
                [rows.clone(), rows.iter().map(|(k, v)| (k + 1, v.clone())).collect()].concat()
            };
            model.iter().map(shifted).collect()
        }
        Step::Reduce(count) => each(cogroup(model, Vec::new(), count), |(key, [values, _])| {
            Vec::from_iter(values.into_iter().reduce(blend).map(|value| (key, value)))
        }),
        Step::Group(count) => {
            each(cogroup(model, Vec::new(), count), |(key, [values, _])| vec![(key, show(values))])
        }
        Step::Join(kind, count) => each(cogroup(model, other_rows(), count), |(key, sides)| {
            join(kind, sides).into_iter().map(|value| (key, value)).collect()
        }),
    }
}

/// What `reduce_by_key` gives under a hash partitioner: each partition is folded before the shuffle.
fn combined(model: &Model) -> HashMap<i64, String> {
    let fold = |rows: Vec<Row>| apply_to_model(vec![rows], &Step::Reduce(1)).concat();
    fold(model.iter().cloned().flat_map(fold).collect()).into_iter().collect()
}

pub(crate) fn check_random_pipelines(sc: &Context, cases: u32) {
    let input = (prop_oneof![0..30i64, 2000..5000i64], 1..5usize);
    let check = |((length, partitions), steps): ((i64, usize), Vec<Step>)| {
        let rows: Vec<Row> = (0..length).map(|n| (n * 7919 % 1500, show(n))).collect();
        let (mut rdd, mut model) =
            (sc.parallelize(rows.clone(), partitions), slices(&rows, partitions));
        for step in &steps {
            (rdd, model) = (apply(sc, rdd, step), apply_to_model(model, step));
        }
        prop_assert_eq!(&rdd.glom().collect()?, &model);
        let mut all = model.concat();
        prop_assert_eq!(rdd.take(7)?, &all[..all.len().min(7)]);
        prop_assert_eq!(rdd.reduce_by_key(blend).collect_as_map()?, combined(&model));
        all.sort();
        prop_assert_eq!(rdd.take_ordered(5)?, &all[..all.len().min(5)]);
        all.dedup();
        prop_assert_eq!(rdd.distinct().count()?, all.len() as u64);
        Ok(())
    };
    if let Err(failure) =
        property_runner(cases).run(&(input, prop::collection::vec(step(), 0..7)), check)
    {
        panic!("{failure}");
    }
}

#[test]
fn random_pipelines_match_the_model_on_threads() {
    check_random_pipelines(&context("local[3]"), 150);
}

#[test]
fn random_pipelines_match_the_model_on_a_cluster() {
    check_random_pipelines(&context(CLUSTER), 80);
}
