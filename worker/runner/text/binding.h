// The C interface of binding/src/lib.rs. Only tokenizer.cc uses it.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

struct TemperText;

struct TemperBytes {
  const char* data;
  size_t size;
};

// Output if `ok`, otherwise a message. Free it with temper_text_free. Token ids
// are native 32-bit words.
struct TemperReply {
  char* data;
  size_t size;
  bool ok;
};

TemperReply temper_text_open(TemperBytes tokenizer_json,
                             TemperBytes chat_template, TemperText** out);
TemperReply temper_text_encode(const TemperText* text, TemperBytes input,
                               bool add_special);
TemperReply temper_text_ends(const TemperText* text, TemperBytes input,
                             bool add_special);
TemperReply temper_text_decode(const TemperText* text, const int32_t* ids,
                               size_t count);
TemperReply temper_text_special_ids(const TemperText* text);
TemperReply temper_text_render(const TemperText* text,
                               TemperBytes context_json);
void temper_text_close(TemperText* text);
void temper_text_free(TemperReply reply);
}
