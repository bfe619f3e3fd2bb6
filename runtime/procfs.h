// What /proc tells of a process. Each gives nothing for one that has gone.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::procfs {

std::vector<pid_t> threads_of(pid_t pid);
/// Parents come before their children, and so `pid` first.
std::vector<pid_t> with_descendants(pid_t pid);

/// In seconds since 1970, and up to two seconds early.
time_t start_of(pid_t pid);

/// The numbers on a line of its `status`, such as "Uid".
std::vector<long> status_of(pid_t pid, std::string_view key);

std::string name_of(pid_t pid, pid_t tid);

/// Also true of a zombie, since Linux 5.3.
bool has_exited(pid_t pid);

}  // namespace jitprobe::procfs
