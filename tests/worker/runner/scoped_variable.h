// An environment variable that is set for a while.
#pragma once

#include <cstdlib>
#include <string>

#include "common/base/home.h"

namespace temper {

// An empty value unsets it.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), before_(Env(name)) {
    Set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable() { Set(before_); }

  void Set(const std::string& value) const {
    value.empty() ? unsetenv(name_) : setenv(name_, value.c_str(), 1);
  }

 private:
  const char* name_;
  std::string before_;
};

}  // namespace temper
