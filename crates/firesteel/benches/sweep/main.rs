//! Times every operator, and prints a line of JSON for each case. `scripts/bench sweep` runs it.
//!
//! Cases have PySpark's names. Arguments: FOLDER RUNS SIZES [OPERATORS], with commas.

mod cases;
mod kinds;

use std::time::Instant;

use firesteel::{Context, Failure, Result, capture};

use crate::kinds::{Item, Kind};

const PARTS: usize = 4;

/// The inputs' size and kind, and how they are timed.
struct Sweep<'a> {
    sc: &'a Context,
    size: i64,
    records: &'a str,
    keys: &'a str,
    runs: usize,
    wanted: Option<&'a String>,
}

impl Sweep<'_> {
    fn time(&self, operator: &str, case: &dyn Fn() -> Result<i64>) -> Result<()> {
        let is_wanted = self.wanted.is_none_or(|all| all.split(',').any(|name| name == operator));
        for _ in (0..self.runs).filter(|_| is_wanted) {
            let (start, Self { size, records, keys, .. }) = (Instant::now(), self);
            let (answer, seconds) = (case()?, start.elapsed().as_secs_f64());
            let line = serde_json::json!({
                "operator": operator, "records": records, "keys": keys, "size": size,
                "seconds": seconds, "answer": answer,
            });
            println!("{line}");
        }
        Ok(())
    }

    fn over<T: Kind>(&self, records: &str) -> Result<(), Failure> {
        let (n, scratch) = (self.size, tempfile::tempdir()?);
        self.sc.set_checkpoint_dir(&scratch)?;
        let ids = self.sc.range(0..n, PARTS).map(capture!([n] | i | i * 2_654_435_761 % n));
        cases::plain(&Sweep { records, ..*self }, ids.map(T::make).cache(), scratch.path())?;
        for (keys, share) in [("even", 0), ("skewed", n / 2)] {
            let pair = capture!([n, share] |i: i64| (T::make(if i < share { 0 } else { i % (n / 10) }), T::make(i)));
            cases::keyed(&Sweep { records, keys, ..*self }, ids.map(pair).cache())?;
        }
        Ok(())
    }
}

fn main() -> Result<(), Failure> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let [folder, runs, sizes, wanted @ ..] = &arguments[..] else {
        return Err("usage: sweep FOLDER RUNS SIZES [OPERATORS]".into());
    };
    let sc = Context::builder().master("local[2]").set("spark.driver.memory", "4g").build()?;
    for size in sizes.split(',') {
        let (runs, wanted) = (runs.parse()?, wanted.first());
        let sweep = Sweep { sc: &sc, size: size.parse()?, records: "", keys: "", runs, wanted };
        cases::once(&sweep, &format!("{folder}/{size}"))?;
        sweep.over::<i64>("int")?;
        sweep.over::<String>("string")?;
        sweep.over::<(i64, String)>("tuple")?;
        sweep.over::<Item>("object")?;
    }
    Ok(())
}
