// In a Java VM: a JVMTI agent writes the code log. The VM's own map is written only at its exit,
// and so is wrong for each address that was used again.
//
// The specifications of JVMTI and JNI fix the numbers below, so that building needs no JDK.
#include <jitprobe/export.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "runtime/code_log.h"

namespace jitprobe::engines {
namespace {

/// An environment, or the VM: it starts with its table of functions, which count from 1.
struct Interface {
  void* const* functions;

  template <typename... Arguments>
  bool call(int number, Arguments... arguments) {
    using Function = int32_t (*)(Interface*, Arguments...);
    return reinterpret_cast<Function>(functions[number - 1])(this, arguments...) == 0;
  }
};

constexpr int kGetEnv = 7;
constexpr int32_t kJvmti1 = 0x3001'0000;
constexpr int kSetEventNotificationMode = 2, kDeallocate = 47, kGetClassSignature = 48,
              kGetMethodName = 64, kGetMethodDeclaringClass = 65, kSetEventCallbacks = 122,
              kAddCapabilities = 142;
constexpr uint32_t kCanGenerateCompiledMethodLoadEvents = 1 << 27;
constexpr int32_t kFirstEvent = 50, kCompiledMethodLoad = 68, kCompiledMethodUnload = 69,
                  kDynamicCodeGenerated = 70;

std::string taken(Interface& jvmti, char* text) {
  std::string copy = text != nullptr ? text : "";
  jvmti.call(kDeallocate, text);
  return copy;
}

/// "(I[Ljava/lang/String;)V" as "(int, String[])".
std::string parameters_of(std::string_view descriptor) {
  constexpr std::string_view kLetters = "BCDFIJSZ";
  constexpr std::array kTypes = {"byte", "char", "double", "float",
                                 "int",  "long", "short",  "boolean"};
  std::string text;
  std::string brackets;
  descriptor = descriptor.substr(0, descriptor.find(')'));
  for (size_t at = 1; at < descriptor.size(); ++at) {
    if (descriptor[at] == '[') {
      brackets += "[]";
      continue;
    }
    if (!text.empty()) text += ", ";
    if (const size_t letter = kLetters.find(descriptor[at]); letter != kLetters.npos) {
      text += kTypes[letter];
    } else {
      const std::string_view name = descriptor.substr(at + 1, descriptor.find(';', at) - at - 1);
      text += name.substr(name.rfind('/') + 1);
      at += name.size() + 1;
    }
    text += std::exchange(brackets, {});
  }
  return "(" + text + ")";
}

/// "java.util.HashMap.get(Object)"
std::string name_of(Interface& jvmti, void* method) {
  char* name = nullptr;
  char* descriptor = nullptr;
  char* signature = nullptr;
  void* owner = nullptr;
  jvmti.call(kGetMethodName, method, &name, &descriptor, nullptr);
  if (jvmti.call(kGetMethodDeclaringClass, method, &owner)) {
    jvmti.call(kGetClassSignature, owner, &signature, nullptr);
  }
  std::string type = taken(jvmti, signature);  // "Ljava/util/HashMap;"
  std::ranges::replace(type, '/', '.');
  std::ranges::replace(type, ';', '.');
  return type.erase(0, 1) + taken(jvmti, name) + parameters_of(taken(jvmti, descriptor));
}

void on_method(Interface* jvmti, void* method, uint32_t size, uint64_t address) noexcept try {
  code_log::add({.address = address, .size = size}, name_of(*jvmti, method));
} catch (const std::bad_alloc&) {
  return;
}

void on_method_gone(Interface* /*jvmti*/, void* /*method*/, uint64_t address) noexcept try {
  code_log::add({.address = address});
} catch (const std::bad_alloc&) {
  return;
}

void on_stub(Interface* /*jvmti*/, const char* name, uint64_t address, uint32_t size) noexcept try {
  if (size > 0)
    code_log::add({.address = address, .size = size, .kind = format::CodeKind::engine}, name);
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace
}  // namespace jitprobe::engines

// Any other result than 0 would end the VM.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" JITPROBE_API int32_t Agent_OnLoad(void* vm, char* /*options*/, void* /*reserved*/) {
  using namespace jitprobe::engines;
  Interface* jvmti = nullptr;
  const std::array<uint32_t, 4> capabilities = {kCanGenerateCompiledMethodLoadEvents};
  std::array<void*, kDynamicCodeGenerated + 1 - kFirstEvent> callbacks{};
  callbacks[kCompiledMethodLoad - kFirstEvent] = reinterpret_cast<void*>(on_method);
  callbacks[kCompiledMethodUnload - kFirstEvent] = reinterpret_cast<void*>(on_method_gone);
  callbacks[kDynamicCodeGenerated - kFirstEvent] = reinterpret_cast<void*>(on_stub);
  if (!jitprobe::code_log::is_wanted() ||
      !static_cast<Interface*>(vm)->call(kGetEnv, &jvmti, kJvmti1) ||
      !jvmti->call(kAddCapabilities, &capabilities) ||
      !jvmti->call(kSetEventCallbacks, &callbacks, int32_t{sizeof callbacks})) {
    return 0;
  }
  for (const int32_t event : {kCompiledMethodLoad, kCompiledMethodUnload, kDynamicCodeGenerated}) {
    jvmti->call(kSetEventNotificationMode, int32_t{1}, event, nullptr);
  }
  return 0;
}
