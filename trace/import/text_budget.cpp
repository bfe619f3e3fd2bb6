#include "trace/import/text_budget.h"

#include <fmt/core.h>

#include "trace/import/importer.h"

namespace jitprobe::trace {

void TextBudget::refuse() {
  throw Refusal(fmt::format(
      "its events repeat more text than {} MiB plus {} times its size; record shorter names",
      kFreeMebibytes, kMaxGrowth));
}

}  // namespace jitprobe::trace
