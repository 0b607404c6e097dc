//! The Rust libraries that the runner uses, behind the C interface of
//! `binding.h`. Errors and panics come back as messages.

mod markdown;
mod parquet_file;
mod schema;
mod template;
mod text;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

type Failure = Box<dyn Error + Send + Sync>;
type Outcome = Result<Vec<u8>, Failure>;

/// Bytes that the caller lends for one call.
#[repr(C)]
pub struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    unsafe fn text(&self) -> Result<&str, std::str::Utf8Error> {
        if self.size == 0 {
            return Ok("");
        }
        std::str::from_utf8(unsafe { std::slice::from_raw_parts(self.data, self.size) })
    }
}

/// A call's output if `ok`, otherwise its error message.
#[repr(C)]
pub struct Reply {
    data: *mut u8,
    size: usize,
    ok: bool,
}

fn reply(call: impl FnOnce() -> Outcome) -> Reply {
    let (ok, bytes) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(bytes)) => (true, bytes),
        Ok(Err(error)) => (false, error.to_string().into_bytes()),
        Err(_) => (false, b"the library that reads it panicked".to_vec()),
    };
    let size = bytes.len();
    let data = Box::into_raw(bytes.into_boxed_slice()).cast();
    Reply { data, size, ok }
}

fn word_bytes(words: impl Iterator<Item = u32>) -> Vec<u8> {
    words.flat_map(u32::to_ne_bytes).collect()
}

/// # Safety
/// `reply` must come from this library, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_free(reply: Reply) {
    drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(reply.data, reply.size)) });
}
