use std::collections::HashMap;
use std::process::Command;
use std::sync::Mutex;

use firesteel::{Captured, ErrorKind, capture};

use crate::{context, on_both_masters};

#[test]
fn every_kind_of_capture_travels() {
    on_both_masters(|sc| {
        let (step, label) = (10, "n=");
        let names = HashMap::from([(0, "zero".to_owned()), (1, "one".to_owned())]);
        let (table, calls) = (sc.broadcast(vec![100, 200]).unwrap(), sc.accumulator::<u32>());
        let described =
            sc.range(0..2, 2).map(capture!([step, label, names, table, calls] |n: i64| -> String {
                calls.add(1);
                format!("{label}{} {}", n + step + table[n as usize], names[&n])
            }));
        assert_eq!(described.collect().unwrap(), ["n=110 zero", "n=211 one"]);
        assert_eq!((calls.value(), names.len(), table.len()), (2, 2, 2));
    });
}

#[test]
fn each_task_gets_a_fresh_copy_even_in_local_mode() {
    let counter = Captured::new(Mutex::new(0));
    let counts = context("local[1]").range(0..4, 2).map(move |_| {
        let mut count = counter.lock().unwrap();
        *count += 1;
        *count
    });
    assert_eq!(counts.collect().unwrap(), [1, 2, 1, 2]);
}

#[test]
fn a_capture_that_merely_has_a_handles_size_is_caught_at_the_action() {
    let disguised = [7u8; 61];
    let error = context("local")
        .range(0..1, 1)
        .map(move |_| disguised.len() + usize::from(disguised[0]))
        .collect()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotSerializable);
    assert!(error.to_string().contains("capture!"), "{error}");
}

#[test]
fn a_handle_of_another_context_is_refused() {
    let (sc, other) = (context("local"), context("local"));
    let (_own, foreign) = (sc.broadcast(1).unwrap(), other.broadcast(2).unwrap());
    let error = sc.range(0..1, 1).map(move |_| *foreign).collect().unwrap_err();
    assert!(error.message().contains("another context"), "{error}");
}

#[test]
fn a_stray_capture_is_a_build_error_that_says_what_to_write() {
    let project = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("stray-capture");
    let crate_dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::create_dir_all(project.join("src")).unwrap();
    std::fs::copy(crate_dir.join("../../Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\nfiresteel = {{ path = {crate_dir:?} }}"
    );
    std::fs::write(project.join("Cargo.toml"), manifest).unwrap();
    let build = |step: &str| {
        let program = format!(
            "fn main() {{\nlet (sc, k) = (firesteel::Context::new(\"local\").unwrap(), 2);\n\
             let _ = sc.range(0..k, 1).{step};\n}}"
        );
        std::fs::write(project.join("src/main.rs"), program).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["build", "--offline"])
            .env_remove("CARGO_TARGET_DIR")
            .current_dir(&project)
            .output()
            .unwrap()
    };

    for stray in ["map(move |n| n + k)", "key_by(|n| *n).reduce_by_key(move |a, _| a * k)"] {
        let messages = String::from_utf8(build(stray).stderr).unwrap();
        assert!(messages.contains("firesteel::capture!([a, b] |x| ...)"), "{messages}");
        assert!(messages.contains("src/main.rs:3"), "{messages}");
    }
    assert!(build("map(firesteel::capture!([k] |n| n + k))").status.success());
}
