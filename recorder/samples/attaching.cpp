#include "recorder/samples/attaching.h"

#include <sys/resource.h>

#include <set>

#include "runtime/procfs.h"

namespace jitprobe::sampling {

void allow_many_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void attach(pid_t root, perf::Events& events, Processes& processes,
            const std::function<void(const perf::Record&)>& keep) {
  allow_many_descriptors();
  std::set<pid_t> followed;
  for (bool has_found_more = true; std::exchange(has_found_more, false);) {
    for (const pid_t pid : procfs::with_descendants(root)) {
      if (pid == getpid()) continue;
      const std::vector<pid_t> tids = procfs::threads_of(pid);
      // A thread that one of those we follow has started is followed already.
      events.drain([&](const perf::Record& record) {
        keep(record);
        if (record.header.type != PERF_RECORD_FORK) return;
        followed.insert(static_cast<pid_t>(perf::Fields(record.body).take<perf::TaskBody>().tid));
      });
      bool is_new = false;
      for (const pid_t tid : tids) is_new |= followed.insert(tid).second && events.attach(tid);
      if (is_new) processes.add_running(pid);
      has_found_more |= is_new;
    }
  }
}

}  // namespace jitprobe::sampling
