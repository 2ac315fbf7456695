//! Event logs as they may be found: whole, cut off, damaged, or from another version.

use firesteel_engine::{Error, ErrorKind};
use firesteel_monitor::History;
use serde_json::{Value, json};

const LOG: &str = include_str!("fixtures/events-v1.jsonl");

fn open(text: impl AsRef<[u8]>) -> Result<History, Error> {
    let file = tempfile::NamedTempFile::new().map_err(Error::internal)?;
    std::fs::write(&file, text).map_err(Error::internal)?;
    History::open(file.path())
}

fn states(history: &History) -> Value {
    let jobs = history.get("jobs").unwrap_or_default();
    jobs.as_array().into_iter().flatten().rev().map(|job| job["state"].clone()).collect()
}

#[test]
fn a_log_of_version_1_opens_whole_however_it_was_saved() {
    for text in [LOG.to_owned(), format!("\u{feff}{}\r\n", LOG.replace('\n', "\r\n"))] {
        let history = open(text).unwrap();
        let get = |path| history.get(path).unwrap();
        assert_eq!(states(&history), json!(["succeeded", "succeeded", "failed"]));
        assert_eq!(get("application")["state"], "ended");
        assert_eq!(get("application")["tally"]["records"], 120_005);
        assert_eq!(get("jobs/1")["stages"][0]["state"], "skipped");
        assert_eq!(get("stages/0")["functions"][0]["name"], "keyBy at job.py:4");
        assert!(get("jobs/2")["error"].as_str().unwrap().starts_with("ZeroDivisionError"));
        assert_eq!(get("findings")[0]["kind"], "skew");
        assert_eq!(get("cache")[0]["partitions"], 2);
    }
}

#[test]
fn a_log_that_is_cut_anywhere_opens_up_to_its_last_whole_event() {
    for end in (LOG.find('\n').unwrap()..LOG.len() - 1).step_by(61) {
        let whole = &LOG[..LOG[..=end].rfind('\n').unwrap()];
        let (cut, expected) = (open(&LOG[..end]).unwrap(), open(whole).unwrap());
        assert_eq!(cut.get("jobs"), expected.get("jobs"));
        assert_eq!(cut.get("application").unwrap()["state"], "cut_off");
    }
}

#[test]
fn lost_lines_and_wild_numbers_break_nothing() {
    let lines = Vec::from_iter(LOG.lines());
    for lost in 1..lines.len() {
        let rest = [&lines[..lost], &lines[lost + 1..], &lines[lost..]].concat().join("\n");
        let wild = rest.replace("\"records\":", "\"records\":18446744073709551615,\"old\":");
        assert!(open(wild).unwrap().report().unwrap().contains("succeeded"));
    }
}

#[test]
fn what_is_no_whole_log_is_refused_with_the_cause() {
    for (text, cause) in [
        (String::new(), "is not an event log"),
        ("\u{1f}\u{8b}".to_owned(), "is not an event log"),
        (LOG.replacen("\"version\":1", "\"version\":2", 1), "of version 2"),
        (LOG.replacen("{\"at\"", "{at", 1), "damaged in line 2"),
    ] {
        let error = open(text).err().unwrap();
        assert!(
            error.kind() == ErrorKind::InvalidData && error.message().contains(cause),
            "{error}"
        );
    }
}
