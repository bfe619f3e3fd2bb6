// The registers that the backend describes, and the errors for those that it lacks.
#pragma once

#include <jitprobe/exception.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "probes/shape.h"

namespace jitprobe {

const RegisterModel& register_model();

/// The inverse of the model's `checked_name`. Throws if the architecture has no such register.
const Register& register_named(std::string_view name);

// For a probe that is being described.
[[noreturn]] void refuse_register(std::string_view name, std::string_view reason);
[[noreturn]] void refuse_unknown(const Register& reg);

// For a callback.
Exception no_general_register(uint32_t id);
Exception no_vector_register(uint32_t id, size_t size);
Exception no_mask_register(uint32_t id);
Exception no_flags_register(uint32_t id);

}  // namespace jitprobe
