// Which fields of the stored records a caller may be shown. Each is declared in
// visibility.cc, and a field that is not declared there is hidden.
#pragma once

#include <string>
#include <vector>

#include "google/protobuf/message.h"

namespace temper::coordinator {

// Clears the fields that no caller may see, at any depth. With `secret_run`,
// also those that are shown only of a public run. Thread-safe.
void HideUndeclared(google::protobuf::Message& record, bool secret_run = false);

// The full names of the fields below `record` that have no declaration, and so
// are hidden without anyone having decided so.
std::vector<std::string> UnclassifiedFields(
    const google::protobuf::Descriptor& record);

}  // namespace temper::coordinator
