//! Cuts blocks of text into lines.

use super::Text;
use super::buffer::Stock;
use super::scan::Scanner;

/// Lines end at LF, CRLF or a lone CR.
#[derive(Default)]
pub(crate) struct LineCutter(Stock);

impl LineCutter {
    /// The lines share one copy of the block.
    pub(crate) fn cut(&mut self, block: &str) -> Vec<Text> {
        let (bytes, block) = (block.as_bytes(), Text::from(block));
        if let Some(buffer) = block.0.buffer() {
            self.0.switch_to(buffer);
        }
        let (mut lines, mut start) = (Vec::with_capacity((bytes.len() / 32).min(4096)), 0);
        let mut scanner = Scanner::default();
        while let Some(end) = scanner.next(&block, |byte| (byte == b'\n') | (byte == b'\r')) {
            let ends_crlf = end == start && end > 0 && bytes[end - 1..=end] == *b"\r\n";
            if !ends_crlf {
                lines.push(block.slice(start..end));
            }
            start = end + 1;
        }
        if start < bytes.len() {
            lines.push(block.slice(start..));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::LineCutter;

    /// It is small enough for Miri, which finds a miscounted reference.
    #[test]
    fn lines_outlive_their_cutter_and_cross_threads() {
        let block =
            "a first line, which is long\r\nshort\n\na last line, with a long field".repeat(2);
        let (mut one, mut other) = (LineCutter::default(), LineCutter::default());
        let (early, late) = (one.cut(&block), other.cut(&block));
        let fields =
            |lines: &[super::Text]| Vec::from_iter(lines.iter().flat_map(|line| line.split(',')));
        let (ours, theirs) = std::thread::scope(|scope| {
            let theirs = scope.spawn(|| fields(&late));
            scope.spawn(move || drop(fields(&early)));
            (fields(&late), theirs.join().unwrap())
        });
        drop((one, late, other));
        let expected = Vec::from_iter(block.lines().flat_map(|line| line.split(',')));
        assert_eq!(ours, expected);
        std::thread::spawn(move || assert_eq!(theirs, ours)).join().unwrap();
    }
}
