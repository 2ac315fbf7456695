//! Real signals, sent to a driver that is this test binary started again.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use firesteel::Context;

use crate::faults::signal;
use crate::{CLUSTER, eventually};

const MASTER: &str = "DRIVER_MASTER";

/// Fills its scratch folder, and then says where its tasks run from within an endless save.
#[test]
#[ignore = "other tests start it"]
fn endless_driver() {
    let Ok(master) = std::env::var(MASTER) else { return };
    let sc = Context::builder().master(master).set("spark.executor.memory", "1m").build().unwrap();
    let endless = sc.range(0..1_000_000, 2).repartition(2).map_partitions(|_| {
        println!("\nrunning in {}", std::process::id());
        std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_micros(100)))
            .map(|()| 0)
    });
    let error = endless.save_as_text_file(std::env::temp_dir().join("out")).unwrap_err();
    println!("{:?}, and then {}", error.kind(), sc.range(0..9, 3).count().unwrap());
}

fn start_driver(master: &str, scratch: &Path) -> (Child, BufReader<ChildStdout>, Vec<String>) {
    let mut command = Command::new(std::env::current_exe().expect("a test binary"));
    command
        .args(["--ignored", "--nocapture", "endless_driver"])
        .env(MASTER, master)
        .env("TMPDIR", scratch);
    let mut driver = command.stdout(Stdio::piped()).spawn().expect("it starts");
    let mut output = BufReader::new(driver.stdout.take().expect("a pipe"));
    let lines = (&mut output).lines().map_while(Result::ok);
    let processes = lines
        .filter_map(|line| Some(line.strip_prefix("running in ")?.to_owned()))
        .take(2)
        .collect();
    (driver, output, processes)
}

fn is_running(process: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat"))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn no_process_or_file_outlives_a_killed_driver() {
    for master in ["local[2]", CLUSTER] {
        let scratch = tempfile::tempdir().unwrap();
        let (mut driver, _output, processes) = start_driver(master, scratch.path());
        assert!(processes.len() == 2 && processes.iter().all(|process| is_running(process)));
        assert!(scratch.path().read_dir().unwrap().count() >= 2, "scratch and unfinished output");

        driver.kill().unwrap();
        driver.wait().unwrap();
        assert!(!scratch.path().join("out").exists(), "the same program can run again at once");
        eventually(|| !processes.iter().any(|process| is_running(process)));
        eventually(|| scratch.path().read_dir().unwrap().count() == 0);
    }
}

#[test]
fn ctrl_c_cancels_the_job_and_leaves_the_context_usable() {
    for master in ["local[2]", CLUSTER] {
        let scratch = tempfile::tempdir().unwrap();
        let (mut driver, output, _) = start_driver(master, scratch.path());
        signal("INT", driver.id());
        assert!(output.lines().any(|line| line.unwrap().contains("Interrupted, and then 9")));
        driver.wait().unwrap();
    }
}
