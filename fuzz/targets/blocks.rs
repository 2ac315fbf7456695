//! The pieces of a block, and the container of object files and checkpoints.

#![no_main]

mod limit;

use firesteel::Text;
use firesteel::front::{ObjectReader, Pairs, Records};

type Rows = Pairs<Vec<Text>, Vec<(i64, Vec<f64>)>>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Rows::decode_all(&[bytes]);
    let file = std::io::Cursor::new(bytes.to_vec());
    if let Ok(batches) = ObjectReader::<Rows>::new(Box::new(file), "input".into()) {
        batches.map_while(Result::ok).for_each(drop);
    }
});
