//! The methods of `str`, and those that `bytes` shares.

use firesteel::Text;

use super::Kernel;
use super::call::{Call, MAX_TEXT_BYTES, require};
use super::iteration::iterate;
use crate::{Kind, Lane, Record, Sequence, Value, Vector};

/// Lets a kernel for `str` serve `bytes`, where it treats UTF-8 as they treat their bytes.
pub(super) fn or_bytes(call: &mut Call, arguments: &[Vector], kernel: Kernel) -> Option<Vector> {
    fn as_bytes(values: Vector) -> Vector {
        match values {
            Vector::Strs(texts) => Vector::Bytes(texts),
            Vector::Sequence(many) => {
                let items = as_bytes(Vector::clone(&many.items));
                Vector::Sequence(Sequence::new(many.kind, many.spans.stored().to_vec(), items))
            }
            other => other,
        }
    }
    let [Vector::Bytes(_), _, ..] = arguments else { return kernel(call, arguments) };
    let as_str = |values: &Vector| match values {
        Vector::Bytes(texts) => Some(Vector::Strs(texts.clone())),
        _ => None,
    };
    kernel(call, &arguments.iter().map(as_str).collect::<Option<Vec<_>>>()?).map(as_bytes)
}

/// `encode` and `decode`, in UTF-8.
pub(super) fn recode(arguments: &[Vector], to_bytes: bool) -> Option<Vector> {
    let is_utf8 = |name: &Text| ["utf-8", "utf8"].iter().any(|own| own.eq_ignore_ascii_case(name));
    match arguments {
        [texts, Vector::Strs(name)] if is_utf8(name.constant()?) => {
            recode(std::slice::from_ref(texts), to_bytes)
        }
        [Vector::Strs(texts)] if to_bytes => Some(Vector::Bytes(texts.clone())),
        [Vector::Bytes(texts)] if !to_bytes => Some(Vector::Strs(texts.clone())),
        _ => None,
    }
}

/// All arguments, one after another.
pub(super) fn concat(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let pieces = arguments.iter().map(|piece| match piece {
        Vector::Strs(texts) => Some(texts),
        _ => None,
    });
    let pieces = pieces.collect::<Option<Vec<_>>>()?;
    call.texts(|row, out| {
        pieces.iter().for_each(|piece| out.push_str(piece.at(row)));
        Some(())
    })
}

pub(super) fn repeat(call: &mut Call, texts: &Lane<Text>, times: &Lane<i64>) -> Option<Vector> {
    call.texts(|row, out| {
        let (text, times) = (texts.at(row), usize::try_from(*times.at(row)).unwrap_or(0));
        (text.len().checked_mul(times)? <= MAX_TEXT_BYTES)
            .then(|| out.push_str(&text.repeat(times)))
    })
}

pub(super) fn join(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(separators), pieces] = arguments else { return None };
    let pieces = iterate(call, pieces)?;
    call.texts(|row, out| {
        for (index, place) in pieces.span(row).places().enumerate() {
            let Value::Str(piece) = pieces.items.at(place) else { return None };
            require(out.len() <= MAX_TEXT_BYTES)?;
            out.extend([if index > 0 { separators.at(row).as_str() } else { "" }, piece]);
        }
        Some(())
    })
}

/// Python counts the separators U+001C to U+001F as space, and Unicode does not.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

pub(super) fn split(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts)] | [Vector::Strs(texts), Vector::Nones] => {
            call.many(Kind::List, |row, out| {
                let has_separator =
                    texts.at(row).bytes().fold(false, |has, byte| has | (byte & !3 == 0x1c));
                (!has_separator)
                    .then(|| texts.at(row).split_whitespace().for_each(|word| out.push(word)))
            })
        }
        [Vector::Strs(texts), Vector::Strs(separators)] => {
            match separators.constant().map(|text| text.parse::<char>()) {
                Some(Ok(separator)) => call.many(Kind::List, |row, out| {
                    texts.at(row).split(separator).for_each(|piece| out.push(piece));
                    Some(())
                }),
                _ => call.many(Kind::List, |row, out| {
                    let separator = separators.at(row).as_str();
                    (!separator.is_empty()).then(|| out.extend(texts.at(row).split(separator)))
                }),
            }
        }
        _ => split_some(call, arguments, false),
    }
}

/// `split` or `rsplit`, with a separator and a limit.
pub(super) fn split_some(call: &mut Call, arguments: &[Vector], from_end: bool) -> Option<Vector> {
    let [Vector::Strs(texts), Vector::Strs(separators), Vector::Ints(limits)] = arguments else {
        return None;
    };
    call.many(Kind::List, |row, out: &mut Vec<Text>| {
        let (text, separator, start) =
            (texts.at(row).as_str(), separators.at(row).as_str(), out.len());
        let pieces = usize::try_from(*limits.at(row)).map_or(usize::MAX, |limit| limit + 1);
        require(!separator.is_empty())?;
        if from_end {
            out.extend(text.rsplitn(pieces, separator).map(Text::from));
            out[start..].reverse();
        } else {
            out.extend(text.splitn(pieces, separator).map(Text::from));
        }
        Some(())
    })
}

pub(super) fn partition(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(texts), Vector::Strs(separators)] = arguments else { return None };
    let cuts = call.values(|row| {
        let (text, separator) = (texts.at(row), separators.at(row).as_str());
        let cut = text.find(separator).map(|start| [0, start, start + separator.len(), text.len()]);
        (!separator.is_empty()).then(|| cut.unwrap_or([0, text.len(), text.len(), text.len()]))
    });
    let field = |index: usize| {
        let piece =
            |(row, cut): (usize, &[usize; 4])| texts.at(row).slice(cut[index]..cut[index + 1]);
        Vector::from(Vec::from_iter(cuts.iter().enumerate().map(piece)))
    };
    Some(Vector::Record(Record::new((0..3).map(field))))
}

#[inline(always)]
pub(super) fn strip(
    call: &mut Call,
    arguments: &[Vector],
    start: bool,
    end: bool,
) -> Option<Vector> {
    let trim = |text: &Text, is_stripped: &dyn Fn(char) -> bool| {
        text.part(|mut text| {
            text = if start { text.trim_start_matches(is_stripped) } else { text };
            if end { text.trim_end_matches(is_stripped) } else { text }
        })
    };
    match arguments {
        [Vector::Strs(texts)] | [Vector::Strs(texts), Vector::Nones] => {
            call.each(|row| Some(trim(texts.at(row), &is_space)))
        }
        [Vector::Strs(texts), Vector::Strs(sets)] => call.each(|row| {
            Some(trim(texts.at(row), &|one| sets.at(row).chars().any(|own| own == one)))
        }),
        _ => None,
    }
}

/// Whether a character changes case alike in every version of Unicode, and whatever is around it.
fn has_settled_case(character: char) -> bool {
    matches!(character as u32, 0..=0x17f | 0x400..=0x45f | 0x2000..=0x206f | 0x3000..=0x9fff | 0x1f300..=0x1faff)
}

pub(super) fn change_case(call: &mut Call, arguments: &[Vector], to_upper: bool) -> Option<Vector> {
    let [Vector::Strs(texts)] = arguments else { return None };
    call.texts(|row, out| {
        let text = texts.at(row);
        if text.is_ascii() {
            out.push_str(text);
            if to_upper { out.make_ascii_uppercase() } else { out.make_ascii_lowercase() }
        } else {
            require(text.chars().all(has_settled_case))?;
            out.push_str(&if to_upper { text.to_uppercase() } else { text.to_lowercase() });
        }
        Some(())
    })
}

/// A method with no arguments, for ASCII text alone.
#[inline(always)]
pub(super) fn of_ascii<T: Default>(
    call: &mut Call,
    arguments: &[Vector],
    method: impl Fn(&str) -> T,
) -> Option<Vector>
where
    Vector: From<Vec<T>>,
{
    let [Vector::Strs(texts)] = arguments else { return None };
    call.each(|row| texts.at(row).is_ascii().then(|| method(texts.at(row))))
}

/// `isdigit` and its like.
#[inline(always)]
pub(super) fn is_all(
    call: &mut Call,
    arguments: &[Vector],
    test: impl Fn(&u8) -> bool,
) -> Option<Vector> {
    of_ascii(call, arguments, |text| !text.is_empty() && text.as_bytes().iter().all(&test))
}

pub(super) fn capitalize(text: &str) -> Text {
    let (first, rest) = text.split_at(text.len().min(1));
    (first.to_ascii_uppercase() + &rest.to_ascii_lowercase()).into()
}

/// A method with one `str` for an argument.
#[inline(always)]
pub(super) fn with_str<T: Default>(
    call: &mut Call,
    arguments: &[Vector],
    method: impl Fn(&Text, &str) -> Option<T>,
) -> Option<Vector>
where
    Vector: From<Vec<T>>,
{
    let [Vector::Strs(texts), Vector::Strs(others)] = arguments else { return None };
    call.each(|row| method(texts.at(row), others.at(row)))
}

/// `startswith` and `endswith`, which also take a tuple.
#[inline(always)]
pub(super) fn has_affix(
    call: &mut Call,
    arguments: &[Vector],
    test: impl Fn(&str, &str) -> bool,
) -> Option<Vector> {
    let [Vector::Strs(texts), affixes] = arguments else { return None };
    let has = |row, affix| match affix {
        Value::Str(affix) => Some(test(texts.at(row), affix)),
        _ => None,
    };
    call.each(|row| match affixes.at(row) {
        Value::Many(Kind::Tuple, all) => {
            all.iter().try_fold(false, |any, one| Some(any | has(row, one)?))
        }
        one => has(row, one),
    })
}

/// The number of characters before a byte, or -1.
pub(super) fn position(text: &str, byte: Option<usize>) -> i64 {
    byte.map_or(-1, |byte| text[..byte].chars().count() as i64)
}

pub(super) fn replace(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(texts), Vector::Strs(old), Vector::Strs(new)] = arguments else {
        return None;
    };
    call.texts(|row, out| {
        require(!old.at(row).is_empty())?;
        for (index, piece) in texts.at(row).split(old.at(row).as_str()).enumerate() {
            require(out.len() <= MAX_TEXT_BYTES)?;
            out.extend([if index > 0 { new.at(row).as_str() } else { "" }, &piece]);
        }
        Some(())
    })
}

pub(super) fn zfill(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(texts), Vector::Ints(widths)] = arguments else { return None };
    call.texts(|row, out| {
        let (text, width) =
            (texts.at(row).as_str(), usize::from(u8::try_from(*widths.at(row)).ok()?));
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        out.push_str(sign);
        out.extend((text.chars().count()..width).map(|_| '0'));
        out.push_str(digits);
        Some(())
    })
}
