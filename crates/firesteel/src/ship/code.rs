//! Functions as offsets into the binary that holds firesteel, and that binary's identity.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use firesteel_engine::{Error, ErrorKind, IoContext, Result, checksum};
use serde::{Deserialize, Serialize};

const GNU_BUILD_ID: usize = 3;

/// The executable or shared library that this crate was linked into, as it lies in memory.
#[derive(Default)]
struct Image {
    base: usize,
    code: Vec<Range<usize>>,
    path: PathBuf,
    build_id: Option<Vec<u8>>,
}

static IMAGE: LazyLock<Image> = LazyLock::new(find_image);

/// The one function that another operating system would need its own version of.
fn find_image() -> Image {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, whose headers and name outlive this call.
        let (base, headers, name) = unsafe {
            let libc::dl_phdr_info { dlpi_addr, dlpi_phdr, dlpi_phnum, dlpi_name, .. } = *info;
            let headers = std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
            (dlpi_addr as usize, headers, CStr::from_ptr(dlpi_name).to_bytes())
        };
        let segments = |kind, flags| {
            let chosen = headers.iter().filter(move |h| h.p_type == kind && h.p_flags & flags != 0);
            chosen.map(|h| base + h.p_vaddr as usize..base + (h.p_vaddr + h.p_memsz) as usize)
        };
        let code: Vec<_> = segments(libc::PT_LOAD, libc::PF_X).collect();
        if !code.iter().any(|range| range.contains(&(visit as *const ()).addr())) {
            return 0;
        }
        let build_id = segments(libc::PT_NOTE, libc::PF_R).find_map(|notes| {
            let start = std::ptr::with_exposed_provenance(notes.start);
            // SAFETY: a note segment lies inside a loaded, read-only segment of this very image.
            find_build_id(unsafe { std::slice::from_raw_parts(start, notes.len()) })
        });
        let path = OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }).into();
        // SAFETY: `out` is the `Image` that `find_image` passed, and nothing else refers to it.
        unsafe { *out.cast() = Image { base, code, path, build_id } };
        1
    }

    let mut image = Image::default();
    // SAFETY: `visit` has the signature that the loader expects, and `image` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut image).cast()) };
    image
}

/// An ELF note is three words (name size, content size, type), a name and a content, each padded.
fn find_build_id(mut notes: &[u8]) -> Option<Vec<u8>> {
    loop {
        let (words, _) = notes.split_off(..12)?.as_chunks();
        let [name, content, kind] = [0, 1, 2].map(|i| u32::from_ne_bytes(words[i]) as usize);
        let name = notes.split_off(..name.next_multiple_of(4))?;
        let content = notes.split_off(..content.next_multiple_of(4))?;
        if name == b"GNU\0" && kind == GNU_BUILD_ID {
            return Some(content.to_vec());
        }
    }
}

/// Our version, and the linker's build id or else a hash of the whole file.
pub fn build() -> Result<String> {
    let bytes = IMAGE.build_id.clone().map_or_else(|| std::fs::read(&IMAGE.path), Ok);
    let id = checksum(&bytes.cannot(|| format!("read {}", IMAGE.path.display()))?);
    Ok(format!("firesteel {} (build {id:016x})", env!("CARGO_PKG_VERSION")))
}

/// A function pointer of type `F` that means the same in every process of this build.
pub(crate) struct Code<F>(pub(crate) F);

/// The function pointers that travel.
pub(crate) trait Pointer: Copy {
    fn address(self) -> usize;
}

impl<A, R> Pointer for fn(A) -> R {
    fn address(self) -> usize {
        (self as *const ()).expose_provenance()
    }
}

impl<T> Pointer for fn(&mut T, T) {
    fn address(self) -> usize {
        (self as *const ()).expose_provenance()
    }
}

fn check_is_code(address: usize) -> Result<()> {
    if IMAGE.code.iter().any(|range| range.contains(&address)) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::NotSerializable, "a task's code is in another shared library")
        .hint("link firesteel and the job's code into one binary"))
}

impl<F: Pointer> Serialize for Code<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        check_is_code(self.0.address()).map_err(serde::ser::Error::custom)?;
        (self.0.address() - IMAGE.base).serialize(serializer)
    }
}

impl<'de, F: Pointer> Deserialize<'de> for Code<F> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let address = IMAGE.base.wrapping_add(usize::deserialize(deserializer)?);
        check_is_code(address).map_err(serde::de::Error::custom)?;
        let pointer = std::ptr::with_exposed_provenance::<()>(address);
        // SAFETY: by the module's rule, this build serialized a `Code<F>` into these bytes, so a
        // function of type `F` is at this offset. `Pointer` is only implemented for such pointers.
        Ok(Self(unsafe { std::mem::transmute_copy(&pointer) }))
    }
}
