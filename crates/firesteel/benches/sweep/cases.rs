//! The cases of `bench/programs/operators.py`.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use firesteel::{Items, Rdd, Result, StorageLevel, TextOptions, capture};

use crate::kinds::Kind;
use crate::{PARTS, Sweep};

const PATIENCE: Duration = Duration::from_secs(600);

macro_rules! cases {
    ($sweep:expr; $($name:ident => $answer:expr;)*) => {{
        $($sweep.time(stringify!($name), &|| Ok($answer as i64))?;)*
        Ok(())
    }};
}

/// Random results need only be near enough.
fn tenths(part: f64, whole: i64) -> f64 {
    (10.0 * part / whole as f64).round()
}

fn total<T: Kind>(rdd: &Rdd<T>) -> Result<i64> {
    rdd.map_ref(T::weight).sum()
}

fn weigh<T: Kind>(records: impl IntoIterator<Item = T>) -> i64 {
    records.into_iter().map(|record| record.weight()).sum()
}

pub(crate) fn once(sweep: &Sweep<'_>, folder: &str) -> Result<()> {
    let (sc, n, options) = (sweep.sc, sweep.size, || TextOptions::default().min_partitions(PARTS));
    let numbers = sc.range(0..n, PARTS).map(|i| i as f64).cache();
    numbers.count()?;
    cases! { sweep;
        range => sc.range(0..n, PARTS).count()?;
        textFile => sc.text_file_with(folder, options()).map(|line| line.len()).sum()?;
        wholeTextFiles => sc.whole_text_files(folder, options()).map(|file| file.1.len()).sum()?;
        binaryFiles => sc.binary_files(folder).map(|file| file.1.len()).sum()?;
        binaryRecords => sc.binary_records(folder, 20).map(|record| record.len()).sum()?;
        barrier => sc.range(0..n, 2).barrier_map_partitions(|_, all| Ok(all)).count()?;
        sum => numbers.sum()?;
        stats => numbers.stats()?.stdev();
        histogram => numbers.histogram(&[0.0, 10.0, 1000.0, n as f64])?[2];
        sumApprox => numbers.sum_approx(PATIENCE, 0.95)?.mean.round();
        meanApprox => tenths(numbers.mean_approx(PATIENCE, 0.95)?.mean, n);
    }
}

pub(crate) fn plain<T: Kind>(sweep: &Sweep<'_>, rdd: Rdd<T>, scratch: &Path) -> Result<()> {
    let (sc, n, files) = (sweep.sc, sweep.size, Cell::new(0));
    let path = || scratch.join(files.replace(files.get() + 1).to_string());
    let few = sc.range(0..n / 10, PARTS).map(T::make).cache();
    let (ten, local, saved) = (sc.parallelize(few.take(10)?, 1), rdd.collect()?, path());
    rdd.save_as_object_file(&saved)?;
    few.count()?;
    let (shuffled, lines) = (rdd.shuffle_into(PARTS), rdd.map_ref(|r| format!("{r:?}")));
    let kept = |keep: &dyn Fn(&Rdd<T>) -> Result<()>| {
        let copy = rdd.map(|record| record);
        keep(&copy).and_then(|()| copy.count()).and_then(|_| total(&copy))
    };
    let weights = |all: Items<T>| all.map(|record| record.weight());
    cases! { sweep;
        parallelize => total(&sc.parallelize(local.iter().cloned(), PARTS))?;
        pickleFile => total(&sc.object_file::<T>(&saved))?;
        broadcast => {
            let table = sc.broadcast(local.clone())?;
            sc.range(0..PARTS as i64, PARTS).map(capture!([table] |_| table.len())).sum()?
        };
        map => rdd.map(|record| record.weight()).sum()?;
        flatMap => total(&rdd.flat_map(|record| [record.clone(), record]))?;
        filter => rdd.filter(|record| record.weight() % 2 == 0).count()?;
        mapPartitions => rdd.map_partitions(weights).sum()?;
        mapPartitionsWithIndex => rdd.map_partitions_with_index(move |_, all| weights(all)).sum()?;
        glom => rdd.glom().map(|all| all.len()).sum()?;
        keyBy => rdd.key_by(T::weight).keys().sum()?;
        sample => tenths(rdd.sample(false, 0.5, 1).count()? as f64, n);
        randomSplit => rdd.random_split(&[1.0, 1.0], 1)?.iter().map(Rdd::count).sum::<Result<u64>>()?;
        union => total(&rdd.union(&few))?;
        coalesce => total(&rdd.coalesce(2))?;
        repartition => total(&rdd.repartition(PARTS))?;
        cartesian => few.cartesian(&ten).map(|(a, b)| a.weight() + b.weight()).sum()?;
        zip => rdd.zip(&rdd).map(|(a, b)| a.weight() + b.weight()).sum()?;
        zipWithIndex => rdd.zip_with_index().values().sum()?;
        zipWithUniqueId => rdd.zip_with_unique_id().values().sum()?;
        pipe => lines.pipe(["/bin/cat"]).count()?;
        distinct => total(&shuffled.distinct())?;
        subtract => total(&shuffled.subtract(&few))?;
        intersection => total(&rdd.intersection(&few))?;
        sortBy => total(&shuffled.sort_by(T::clone))?;
        groupBy => shuffled.group_by(|record| record.weight() % 1000).map(|group| group.1.len()).sum()?;
        collect => rdd.collect()?.len();
        toLocalIterator => rdd.to_local_iterator().map(|record| Ok(record?.weight())).sum::<Result<i64>>()?;
        take => weigh(rdd.take(n as usize / 2)?);
        first => weigh(rdd.first()?);
        isEmpty => rdd.is_empty()?;
        takeSample => rdd.take_sample(false, 100, 1)?.len();
        count => rdd.count()?;
        runJob => sc.run_job(&rdd, 0..PARTS, |_, all| weigh(all))?.iter().sum::<i64>();
        foreach => {
            let counter = sc.accumulator::<u64>();
            rdd.for_each(capture!([counter] |_| counter.add(1))).map(|()| counter.value())?
        };
        foreachPartition => {
            let counter = sc.accumulator::<i64>();
            rdd.for_each_partition(capture!([counter] |all| counter.add(weigh(all))))?;
            counter.value()
        };
        reduce => weigh(rdd.reduce(T::max)?);
        treeReduce => weigh(rdd.tree_reduce(T::max, 2)?);
        fold => rdd.fold(T::make(0), T::max)?.weight();
        aggregate => rdd.aggregate(0, |sum, record| sum + record.weight(), |a, b| a + b)?;
        treeAggregate => rdd.tree_aggregate(0, |sum, record| sum + record.weight(), |a, b| a + b, 2)?;
        takeOrdered => weigh(rdd.take_ordered(100)?);
        top => weigh(rdd.top(100)?);
        min => weigh(rdd.min()?);
        max => weigh(rdd.max()?);
        countByValue => rdd.count_by_value()?.len();
        countApprox => rdd.count_approx(PATIENCE, 0.95)?.mean;
        countApproxDistinct => tenths(rdd.count_approx_distinct(0.01)? as f64, n);
        cache => kept(&|copy| copy.cache().partitions().map(drop))?;
        persist => kept(&|copy| copy.persist(StorageLevel::DiskOnly).partitions().map(drop))?;
        checkpoint => kept(&|copy| copy.checkpoint())?;
        localCheckpoint => kept(&|copy| copy.local_checkpoint())?;
        saveAsTextFile => lines.save_as_text_file(path()).map(|()| n)?;
        saveAsPickleFile => rdd.save_as_object_file(path()).map(|()| n)?;
    }
}

pub(crate) fn keyed<T: Kind>(sweep: &Sweep<'_>, pairs: Rdd<(T, T)>) -> Result<()> {
    let (n, shuffled) = (sweep.size, pairs.shuffle_into(PARTS));
    let entry = capture!([n] |k: i64| (T::make(if k % 10 < 9 { k } else { n + k }), k));
    let other = sweep.sc.range(0..n / 10, PARTS).map(entry).cache();
    pairs.count().and(other.count())?;
    let halves = Vec::from_iter((0..n / 10).map(|k| (T::make(k), 0.5)));
    let add_weight = |sum: i64, record: T| sum + record.weight();
    cases! { sweep;
        keys => total(&pairs.keys())?;
        values => total(&pairs.values())?;
        mapValues => pairs.map_values(|record| record.weight()).values().sum()?;
        flatMapValues => total(&pairs.flat_map_values(|record| [record.clone(), record]).values())?;
        sampleByKey => tenths(pairs.sample_by_key(false, halves.clone(), 1).count()? as f64, n);
        partitionBy => total(&pairs.partition_by(PARTS).values())?;
        reduceByKey => total(&shuffled.reduce_by_key(T::max).values())?;
        foldByKey => total(&shuffled.fold_by_key(T::make(0), T::max).values())?;
        aggregateByKey => shuffled.aggregate_by_key(0, add_weight, |a, b| a + b).values().sum()?;
        combineByKey => shuffled.combine_by_key(|r| r.weight(), add_weight, |a, b| a + b).values().sum()?;
        groupByKey => shuffled.group_by_key().map(|group| group.1.len()).sum()?;
        reduceByKeyLocally => pairs.reduce_by_key_locally(T::max)?.len();
        countByKey => pairs.count_by_key()?.len();
        collectAsMap => pairs.collect_as_map()?.len();
        lookup => pairs.lookup(&T::make(1))?.len();
        join => shuffled.join(&other).map(|(_, (record, k))| record.weight() + k).sum()?;
        leftOuterJoin => shuffled.left_outer_join(&other).map(|(_, (_, k))| k.unwrap_or(0)).sum()?;
        rightOuterJoin => shuffled.right_outer_join(&other).map(|(_, (_, k))| k).sum()?;
        fullOuterJoin => shuffled.full_outer_join(&other).map(|(_, (_, k))| k.unwrap_or(0)).sum()?;
        cogroup => shuffled.cogroup(&other).map(|(_, (a, b))| a.len() + b.len()).sum()?;
        groupWith => shuffled.group_with(&other, &other).map(|(_, (a, b, c))| a.len() + b.len() + c.len()).sum()?;
        subtractByKey => total(&shuffled.subtract_by_key(&other).values())?;
        sortByKey => total(&shuffled.sort_by_key().values())?;
        repartitionAndSortWithinPartitions => total(&pairs.repartition_and_sort_within_partitions(PARTS).values())?;
    }
}
