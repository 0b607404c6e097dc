//! Hugging Face's tokenizers and a Jinja engine behind the C interface of
//! `binding.h`. Errors and panics come back as messages.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use minijinja::{Environment, ErrorKind};
use tokenizers::Tokenizer;

type Outcome = Result<Vec<u8>, Box<dyn Error + Send + Sync>>;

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

/// A tokenizer and its chat template.
pub struct Text {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
}

fn reply(call: impl FnOnce() -> Outcome) -> Reply {
    let (ok, bytes) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(bytes)) => (true, bytes),
        Ok(Err(error)) => (false, error.to_string().into_bytes()),
        Err(_) => (false, b"the tokenizer library panicked".to_vec()),
    };
    let size = bytes.len();
    let data = Box::into_raw(bytes.into_boxed_slice()).cast();
    Reply { data, size, ok }
}

fn id_bytes(ids: impl Iterator<Item = u32>) -> Vec<u8> {
    ids.flat_map(u32::to_ne_bytes).collect()
}

/// Jinja as Transformers sets it up, less `strftime_now`: a score must not
/// depend on the day it was measured.
fn chat_environment(template: &str) -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    // Transformers' own `generation` block only marks text; it adds none.
    let mut source = template.replace("\r\n", "\n");
    for open in ["{% ", "{%- "] {
        for close in [" %}", " -%}"] {
            for (from, to) in [("generation", "if true"), ("endgeneration", "endif")] {
                source = source.replace(&[open, from, close].concat(), &[open, to, close].concat());
            }
        }
    }
    environment.add_template_owned("chat template", source)?;
    Ok(environment)
}

/// # Safety
/// The `Bytes` must be readable and `out` writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_open(
    tokenizer_json: Bytes,
    chat_template: Bytes,
    out: *mut *mut Text,
) -> Reply {
    reply(|| {
        let mut tokenizer: Tokenizer = unsafe { tokenizer_json.text() }?.parse()?;
        tokenizer.with_padding(None).with_truncation(None)?;
        let templates = chat_environment(unsafe { chat_template.text() }?)?;
        let text = Text {
            tokenizer,
            templates,
        };
        unsafe { *out = Box::into_raw(Box::new(text)) };
        Ok(Vec::new())
    })
}

/// # Safety
/// `input` must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_encode(text: &Text, input: Bytes, add_special: bool) -> Reply {
    reply(|| {
        let encoding = text
            .tokenizer
            .encode_fast(unsafe { input.text() }?, add_special)?;
        Ok(id_bytes(encoding.get_ids().iter().copied()))
    })
}

/// # Safety
/// `input` must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_ends(text: &Text, input: Bytes, add_special: bool) -> Reply {
    reply(|| {
        let encoding = text
            .tokenizer
            .encode(unsafe { input.text() }?, add_special)?;
        Ok(id_bytes(encoding.get_offsets().iter().map(|o| o.1 as u32)))
    })
}

/// # Safety
/// `ids` must point to `count` of them, and not be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_decode(text: &Text, ids: *const u32, count: usize) -> Reply {
    let ids = unsafe { std::slice::from_raw_parts(ids, count) };
    reply(|| Ok(text.tokenizer.decode(ids, false)?.into_bytes()))
}

#[unsafe(no_mangle)]
pub extern "C" fn temper_text_special_ids(text: &Text) -> Reply {
    reply(|| {
        let added = text.tokenizer.get_added_tokens_decoder();
        Ok(id_bytes(
            added
                .iter()
                .filter(|(_, token)| token.special)
                .map(|(id, _)| *id),
        ))
    })
}

/// # Safety
/// `context_json` must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_render(text: &Text, context_json: Bytes) -> Reply {
    reply(|| {
        let context: serde_json::Value = serde_json::from_str(unsafe { context_json.text() }?)?;
        Ok(text
            .templates
            .get_template("chat template")?
            .render(context)?
            .into_bytes())
    })
}

/// # Safety
/// `text` must come from `temper_text_open`, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_close(text: *mut Text) {
    drop(unsafe { Box::from_raw(text) });
}

/// # Safety
/// `reply` must come from this library, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_text_free(reply: Reply) {
    drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(reply.data, reply.size)) });
}
