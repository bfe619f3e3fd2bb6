// Probes in code from Xbyak, through the C API.
#include <jitprobe/jitprobe.h>
#include <xbyak/xbyak.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

void check(jitprobe_status status) {
  if (status != JITPROBE_OK) throw std::runtime_error(jitprobe_error_message());
}

/// int sum(const int* numbers, size_t count), for a count of at least 1.
class Sum : public Xbyak::CodeGenerator {
 public:
  Sum() {
    xor_(eax, eax);
    L("next");
    add(eax, dword[rdi + rsi * 4 - 4]);
    dec(rsi);
    print("sum so far: ", eax);  // It keeps the flags.
    jnz("next");
    ret();
    check(jitprobe_register_code(getCode(), getSize(), "sum"));
  }

  ~Sum() override { jitprobe_release_code(getCode()); }

 private:
  void print(const char* text, const Xbyak::Reg& reg) {
    jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_PRINT, nullptr);
    jitprobe_add_text(probe, text);
    jitprobe_add_register(probe, reg.toString());
    jitprobe_add_text(probe, "\n");
    std::vector<uint8_t> site(jitprobe_site_size());
    const jitprobe_status status = jitprobe_emit(probe, site.data(), site.size(), nullptr);
    jitprobe_probe_free(probe);
    check(status);
    db(site.data(), site.size());
  }
};

}  // namespace

int main() {
  const Sum sum;
  const std::array numbers = {30, 10, 2};
  std::printf("%d\n", sum.getCode<int (*)(const int*, size_t)>()(numbers.data(), numbers.size()));
}
