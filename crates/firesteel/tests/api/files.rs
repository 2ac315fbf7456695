use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use firesteel::{Compression, ErrorKind, TextOptions};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{context, on_both_masters, property_runner};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().expect("a folder").flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

#[test]
fn no_split_point_loses_doubles_or_cuts_a_line() {
    let (sc, folder) = (context("local[2]"), tempfile::tempdir().unwrap());
    let path = folder.path().join("input");
    let long = "x".repeat(65_535);
    let token = prop_oneof![
        40 => prop::sample::select(vec!["a", "é", "🔥", "\n", "\r", "\r\n", "\u{b}", "\u{2028}"]).prop_map(String::from),
        1 => (0..4usize).prop_map(move |short| long[short..].to_owned()),
    ];
    let check = |(tokens, partitions, form): (Vec<String>, usize, u8)| {
        let text = tokens.concat();
        let marked = format!("\u{feff}{text}");
        let bytes = match form {
            0 => marked.into_bytes(),
            1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.clone().into_bytes(),
        };
        fs::write(&path, bytes).unwrap();
        let unified = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = sc.text_file_with(&path, TextOptions::default().min_partitions(partitions));
        prop_assert_eq!(lines.collect().unwrap(), Vec::from_iter(unified.split_terminator('\n')));
        Ok(())
    };
    property_runner(400)
        .run(&(prop::collection::vec(token, 0..30), 1..60usize, 0..5u8), check)
        .unwrap();
}

#[test]
fn folders_globs_and_lists_give_their_files_in_order() {
    let (sc, folder) = (context("local[2]"), tempfile::tempdir().unwrap());
    let root = folder.path().display();
    for name in ["in/b", "in/a", "in/_hidden", "in/.swap", "more/c.log", "odd/x[1],y:z"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    let read = |pattern: &str| sc.text_file(pattern.replace('~', &root.to_string())).collect();
    assert_eq!(read("~/in").unwrap(), ["in/a", "in/b"]);
    assert_eq!(read("~/in/b,file://~/in/a,file:~/in/b").unwrap(), ["in/b", "in/a", "in/b"]);
    assert_eq!(read("~/{more,in}/[ac]*").unwrap(), ["in/a", "more/c.log"]);
    assert_eq!(read("~/??").unwrap(), ["in/a", "in/b"]);
    assert_eq!(read("~/in/_hidden").unwrap(), ["in/_hidden"]);
    assert_eq!(read("~/odd/x[1],y:z").unwrap(), ["odd/x[1],y:z"]);
    assert_eq!(read("~/in,~/none*").unwrap_err().kind(), ErrorKind::NotFound);
    assert!(read("~").unwrap_err().message().contains("is a folder"));
}

#[test]
fn saved_text_has_a_part_for_each_partition_and_reads_back_with_every_codec() {
    on_both_masters(|sc| {
        let folder = tempfile::tempdir().unwrap();
        let numbers = sc.range(0..50_000, 2).union(&sc.range(0..0, 1));
        let plain = folder.path().join("new/parents/plain");
        numbers.save_as_text_file(&plain).unwrap();
        assert_eq!(names_in(&plain), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
        assert_eq!(names_in(plain.parent().unwrap()), ["plain"]);

        use Compression::*;
        for (codec, suffix) in [(Gzip, "gz"), (Bzip2, "bz2"), (Zstd, "zst"), (Deflate, "deflate")] {
            let output = folder.path().join(suffix);
            numbers.save_as_compressed_text_file(&output, codec).unwrap();
            assert_eq!(
                sc.text_file(&output).collect().unwrap(),
                sc.text_file(&plain).collect().unwrap()
            );

            let part = output.join(format!("part-00000.{suffix}"));
            let bytes = fs::read(&part).unwrap();
            for length in [bytes.len() / 2, bytes.len() - 1] {
                fs::write(&part, &bytes[..length]).unwrap();
                let error = sc.text_file(&part).count().expect_err(suffix);
                assert!(error.message().contains("part-00000"), "{error}");
            }
            fs::write(&part, bytes.repeat(2)).unwrap();
            assert_eq!(sc.text_file(&part).count().unwrap(), 50_000, "both members of a .{suffix}");
        }
    });
}

#[test]
fn whole_and_binary_files_keep_every_byte() {
    let (sc, folder) = (context("local[2]"), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("a"), "\u{feff}x\r\n").unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    let url = |name| format!("file:{}/{name}", folder.path().display()).into();
    let texts = sc.whole_text_files(folder.path(), TextOptions::default()).collect().unwrap();
    assert_eq!(texts, [(url("a"), "\u{feff}x\r\n".into()), (url("empty"), "".into())]);
    assert_eq!(sc.binary_files(folder.path()).values().collect().unwrap(), ["\u{feff}x\r\n", ""]);
    assert_eq!(sc.binary_records(folder.path(), 3).collect().unwrap(), ["\u{feff}", "x\r\n"]);
    assert!(sc.binary_records(folder.path(), 4).count().unwrap_err().message().contains("2 bytes"));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Stored {
    Unit,
    Numbers(u8, i64, u128, i128, f32, f64),
    Named { text: String, bytes: firesteel::Bytes, map: BTreeMap<bool, Option<()>> },
}

fn stored_records() -> Vec<Stored> {
    let map = BTreeMap::from([(false, None), (true, Some(()))]);
    let named = Stored::Named { text: "naïve".into(), bytes: vec![0, 255].into(), map };
    vec![Stored::Unit, Stored::Numbers(200, -70_000, 1 << 100, -5, 0.5, -0.1), named.clone(), named]
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/objects-v1");

#[test]
fn an_object_file_of_format_1_still_opens() {
    assert_eq!(
        context("local").object_file::<Stored>(FIXTURE).collect().unwrap(),
        stored_records()
    );
}

#[test]
fn a_damaged_object_file_is_never_read_as_a_good_one() {
    let (sc, folder) = (context("local"), tempfile::tempdir().unwrap());
    let output = folder.path().join("objects");
    sc.parallelize(stored_records(), 1).save_as_object_file(&output).unwrap();
    assert_eq!(sc.object_file::<Stored>(&output).collect().unwrap(), stored_records());
    assert_eq!(sc.object_file::<u8>(&output).count().unwrap_err().kind(), ErrorKind::InvalidData);

    let part = output.join("part-00000");
    let good = fs::read(&part).unwrap();
    for place in 0..good.len() {
        let mut flipped = good.clone();
        flipped[place] ^= 0x10;
        for damaged in [&flipped, &good[..place], &[&good[..], &good[..=place]].concat()] {
            fs::write(&part, damaged).unwrap();
            let error = sc.object_file::<Stored>(&output).count().unwrap_err();
            assert!(error.message().contains("part-00000"), "{error}");
        }
    }
}
