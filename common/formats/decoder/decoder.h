// The C interface of src/lib.rs.
#pragma once

#include <cstddef>

extern "C" {

struct TemperDecoder;

struct TemperDecoded {
  size_t size;       // Of the UTF-8 that was written.
  bool ok;           // If not, a bad byte follows that.
  bool unicode;      // Whether the encoding is UTF-8 or UTF-16.
  bool single_byte;  // Whether the encoding has one byte for each character.
};

// For the encoding that a byte-order mark names, or else that `sample`
// suggests. `whole` is whether nothing follows the sample.
TemperDecoder* temper_decoder_open(const char* sample, size_t size, bool whole);
// `room` must be three times `size`, and 16 more.
TemperDecoded temper_decode(TemperDecoder* decoder, const char* bytes,
                            size_t size, bool last, char* text, size_t room);
void temper_decoder_close(TemperDecoder* decoder);
}
