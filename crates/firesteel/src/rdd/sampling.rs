//! Random samples. The same seed and partitions always give the same sample.

use firesteel_engine::{Error, ErrorKind, Label, Result};
use foldhash::HashMap;

use super::{Rdd, each};
use crate::batch::{Key, Record};
use crate::ops::{Draws, Sampling, take_sample};
use crate::plan::{Traits, label};
use crate::ship::{Captured, Closure};

impl<T: Clone + 'static> Rdd<T> {
    fn sample_by(
        &self,
        label: &Label,
        (seed, with_replacement): (i128, bool),
        choose: impl Fn(&T) -> Result<Sampling> + Closure,
    ) -> Self {
        let options = Captured::new((seed, with_replacement));
        Self::new(self.data.map_streams(label, Traits::SAME_KEYS, move |input, split| {
            let (seed, with_replacement) = *options;
            let mut draws = Draws::for_partition(seed, split.partition());
            if !with_replacement {
                return Ok(each::filter(
                    input,
                    move |record| Ok(draws.copies(choose(record)?) > 0),
                ));
            }
            Ok(each::flat_map_ref(input, move |record, kept| {
                kept.extend(std::iter::repeat_n(record, draws.copies(choose(record)?)).cloned());
                Ok(())
            }))
        }))
    }

    fn sample_as(&self, label: &Label, seed: i128, sampling: Sampling) -> Self {
        let with_replacement = matches!(sampling, Sampling::WithReplacement(_));
        let sampling = Captured::new(sampling);
        self.sample_by(label, (seed, with_replacement), move |_| Ok(*sampling))
    }

    /// Keeps each record with the probability `fraction`, or with replacement that often on average.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..100, 4).sample(false, 0.1, 81).take(4)?, [4, 26, 39, 41]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample(&self, with_replacement: bool, fraction: f64, seed: u64) -> Self {
        let label = label("sample");
        self.attempt(|| {
            Ok(self.sample_as(&label, seed.into(), Sampling::new(with_replacement, fraction)?))
        })
    }

    /// Puts each record in one of several RDDs, with odds in proportion to `weights`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let [train, test] = &sc.range(0..100, 2).random_split(&[0.8, 0.2], 7)?[..] else { panic!() };
    /// assert_eq!(train.count()? + test.count()?, 100);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn random_split(&self, weights: &[f64], seed: u64) -> Result<Vec<Self>> {
        let (label, parts) = (label("random_split"), Sampling::split(weights)?);
        Ok(parts.into_iter().map(|part| self.sample_as(&label, seed.into(), part)).collect())
    }
}

impl<T: Record> Rdd<T> {
    /// Exactly `count` records in random order, or all of them if there are no more to be had.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..100, 4).take_sample(false, 5, 1)?, [61, 29, 93, 92, 55]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample(&self, with_replacement: bool, count: usize, seed: u64) -> Result<Vec<T>> {
        let label = label("take_sample");
        take_sample(self.count()?, count, with_replacement, seed.into(), |sample| {
            sample
                .map_or(self.clone(), |(sampling, seed)| self.sample_as(&label, seed, sampling))
                .collect()
        })
    }
}

impl<K: Key, V: Clone + 'static> Rdd<(K, V)> {
    /// Like [`sample`](Self::sample), with a fraction for each key. A key with none fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let pairs = sc.parallelize([('a', 1), ('b', 2)], 1);
    /// assert_eq!(pairs.sample_by_key(false, [('a', 0.0), ('b', 1.0)], 7).collect()?, [('b', 2)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_by_key(
        &self,
        with_replacement: bool,
        fractions: impl IntoIterator<Item = (K, f64)>,
        seed: u64,
    ) -> Self {
        let label = label("sample_by_key");
        self.attempt(|| {
            let sampling = |(key, fraction)| Ok((key, Sampling::new(with_replacement, fraction)?));
            let by_key = Captured::new(
                fractions.into_iter().map(sampling).collect::<Result<HashMap<K, _>>>()?,
            );
            let missing =
                || Error::new(ErrorKind::InvalidArgument, "a key has no fraction to sample by");
            Ok(self.sample_by(&label, (seed.into(), with_replacement), move |(key, _)| {
                by_key.get(key).copied().ok_or_else(missing)
            }))
        })
    }
}
