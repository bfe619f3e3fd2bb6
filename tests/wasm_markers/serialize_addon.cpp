// An addon that does what a code cache does. Given a WebAssembly.Module as its exports, it exports
// the size of that module's serialized code.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

struct CompiledWasmModule {
  std::shared_ptr<void> native_module;
  std::string source_url;
};

struct OwnedBuffer {
  const uint8_t* data;
  size_t size;
};

extern "C" int napi_create_uint32(void* env, uint32_t value, void** result);

// Member functions of V8's public API. Each takes the place for its result, then its object.
void get_compiled_module(void* result,
                         void* module) asm("_ZN2v816WasmModuleObject17GetCompiledModuleEv");
void serialize(OwnedBuffer* result, void* compiled) asm("_ZN2v818CompiledWasmModule9SerializeEv");

extern "C" [[gnu::visibility("default")]] void* napi_register_module_v1(void* env, void* module) {
  CompiledWasmModule compiled;
  get_compiled_module(&compiled, module);
  OwnedBuffer code{};
  serialize(&code, &compiled);
  void* size = nullptr;
  napi_create_uint32(env, static_cast<uint32_t>(code.size), &size);
  return size;
}
