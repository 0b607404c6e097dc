//! Firefox's detector of encodings and its decoders, behind the C interface of `decoder.h`.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, UTF_8, UTF_16BE, UTF_16LE};
use std::slice;

#[repr(C)]
pub struct Decoded {
    size: usize,
    ok: bool,
    unicode: bool,
    single_byte: bool,
}

/// # Safety
/// `sample` must have `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_decoder_open(
    sample: *const u8,
    size: usize,
    whole: bool,
) -> Box<Decoder> {
    let sample = unsafe { slice::from_raw_parts(sample, size) };
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, whole);
    // With few kinds of accent to go by, "naïve" would pass for Baltic. Naming a Western
    // domain is how the detector is told to prefer Windows-1252.
    let few = (128..=255).filter(|byte| sample.contains(byte)).count() < 8;
    let guess = detector.guess(few.then_some(b"fr"), Utf8Detection::Allow);
    Box::new(guess.new_decoder())
}

/// # Safety
/// `bytes` must have `size` bytes, and `text` room for `room`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_decode(
    decoder: &mut Decoder,
    bytes: *const u8,
    size: usize,
    last: bool,
    text: *mut u8,
    room: usize,
) -> Decoded {
    let bytes = unsafe { slice::from_raw_parts(bytes, size) };
    let text = unsafe { slice::from_raw_parts_mut(text, room) };
    let (result, _, size) = decoder.decode_to_utf8_without_replacement(bytes, text, last);
    Decoded {
        size,
        ok: result == DecoderResult::InputEmpty,
        unicode: [UTF_8, UTF_16LE, UTF_16BE].contains(&decoder.encoding()),
        single_byte: decoder.encoding().is_single_byte(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn temper_decoder_close(_decoder: Box<Decoder>) {}
