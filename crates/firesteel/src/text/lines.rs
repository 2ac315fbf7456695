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
