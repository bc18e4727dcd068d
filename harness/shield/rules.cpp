#include "shield/rules.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <vector>

namespace peakgate::shield {
namespace {

using enum Action;

// Calls that are newer than the oldest headers that peakgate builds with.
constexpr long kIoUringSetup = 425;
constexpr long kOpenTree = 428;
constexpr long kMoveMount = 429;
constexpr long kFsopen = 430;
constexpr long kFspick = 433;
constexpr long kOpenat2 = 437;
constexpr long kFaccessat2 = 439;
constexpr long kMountSetattr = 442;
constexpr long kFchmodat2 = 452;
constexpr long kLastKnown = 462;

constexpr int kNone = Rule::kNone;
constexpr Rule::Name kPath{kNone, 0};
constexpr Rule::Name kSecondPath{kNone, 1};
constexpr Rule::Name kAt{0, 1};
constexpr Rule::Name kDescriptor{0, kNone};

constexpr auto kRules = std::to_array<Rule>({
    {SYS_newfstatat, kStat, kAt, true, 3},
    {SYS_openat, kOpen, kAt, true, 2},
    {SYS_open, kOpen, kPath, true, 1},
    {SYS_creat, kOpen, kPath},
    {SYS_stat, kStat, kPath},
    {SYS_lstat, kStat, kPath, false},
    {SYS_statx, kStat, kAt, true, 2},
    {SYS_access, kLook, kPath},
    {SYS_faccessat, kLook, kAt},
    {kFaccessat2, kLook, kAt, true, 3},
    {SYS_statfs, kLook, kPath},
    {SYS_chdir, kLook, kPath},
    {SYS_getxattr, kLook, kPath},
    {SYS_lgetxattr, kLook, kPath, false},
    {SYS_listxattr, kLook, kPath},
    {SYS_llistxattr, kLook, kPath, false},
    {SYS_inotify_add_watch, kLook, kSecondPath},
    {SYS_readlink, kReadLink, kPath, false},
    {SYS_readlinkat, kReadLink, kAt, false},
    {SYS_execve, kExecute, kPath},
    {SYS_execveat, kLook, kAt, true, 4},
    {SYS_truncate, kTruncate, kPath},
    {SYS_chmod, kSetAttribute, kPath},
    {SYS_fchmodat, kSetAttribute, kAt},
    {kFchmodat2, kSetAttribute, kAt, true, 3},
    {SYS_chown, kSetAttribute, kPath},
    {SYS_lchown, kSetAttribute, kPath, false},
    {SYS_fchownat, kSetAttribute, kAt, true, 4},
    {SYS_utime, kSetAttribute, kPath},
    {SYS_utimes, kSetAttribute, kPath},
    {SYS_futimesat, kSetAttribute, kAt},
    {SYS_utimensat, kSetAttribute, kAt, true, 3},
    {SYS_setxattr, kSetAttribute, kPath},
    {SYS_lsetxattr, kSetAttribute, kPath, false},
    {SYS_removexattr, kSetAttribute, kPath},
    {SYS_lremovexattr, kSetAttribute, kPath, false},
    // These four need no descriptor that is open for writing.
    {SYS_fchmod, kSetAttribute, kDescriptor, true, kNone, {}, SYS_chmod},
    {SYS_fchown, kSetAttribute, kDescriptor, true, kNone, {}, SYS_chown},
    {SYS_fsetxattr, kSetAttribute, kDescriptor, true, kNone, {}, SYS_setxattr},
    {SYS_fremovexattr, kSetAttribute, kDescriptor, true, kNone, {}, SYS_removexattr},
    {SYS_mkdir, kMakeFolder, kPath, false},
    {SYS_mkdirat, kMakeFolder, kAt, false},
    {SYS_mknod, kMakeNode, kPath, false},
    {SYS_mknodat, kMakeNode, kAt, false},
    {SYS_unlink, kUnlink, kPath, false},
    {SYS_unlinkat, kUnlink, kAt, false, 2},
    {SYS_rmdir, kRemoveFolder, kPath, false},
    {SYS_rename, kRename, kPath, false, kNone, kSecondPath},
    {SYS_renameat, kRename, kAt, false, kNone, {2, 3}},
    {SYS_renameat2, kRename, kAt, false, 4, {2, 3}},
    {SYS_link, kLink, kPath, false, kNone, kSecondPath},
    {SYS_linkat, kLink, kAt, false, 4, {2, 3}},
    {SYS_symlink, kSymlink, kSecondPath, false},
    {SYS_symlinkat, kSymlink, {1, 2}, false},
    {SYS_bind, kBind, kSecondPath, false},
    {SYS_connect, kConnect, kSecondPath},
    {SYS_getdents64, kList},
    {SYS_getcwd, kWorkingFolder},
});

/// Programs expect kernels that lack these, and fall back on calls that have a rule.
constexpr auto kAbsent = std::to_array<long>({kIoUringSetup, kOpenat2, SYS_name_to_handle_at});

/// These change what a path means, or write to a file without opening it.
constexpr auto kForbidden = std::to_array<long>(
    {SYS_mount, SYS_umount2, SYS_chroot, SYS_pivot_root, SYS_setns, kOpenTree, kMoveMount, kFsopen,
     kFspick, kMountSetattr, SYS_open_by_handle_at, SYS_fanotify_init, SYS_acct, SYS_swapon});

class Filter {
 public:
  void load(std::size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset); }
  void load_argument(int place) { load(offsetof(seccomp_data, args) + (place * sizeof(__u64))); }
  void mask(unsigned bits) { add(BPF_ALU | BPF_AND | BPF_K, bits); }
  void give(unsigned verdict) { add(BPF_RET | BPF_K, verdict); }

  void give_if(int test, std::size_t value, unsigned verdict) {
    add(BPF_JMP | test | BPF_K, value, 1);
    give(verdict);
  }

  /// The rest is for that call alone, up to and with the last verdict that `body` gives.
  template <typename Body>
  void for_call(long number, Body body) {
    const std::size_t jump = code_.size();
    add(BPF_JMP | BPF_JEQ | BPF_K, number);
    body();
    code_[jump].jf = static_cast<__u8>(code_.size() - jump - 1);
  }

  bool install() {
    const sock_fprog program{static_cast<unsigned short>(code_.size()), code_.data()};
    // Without the flag, some kernels slow the whole program down against side channels.
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                    &program) == 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
  }

 private:
  void add(int code, std::size_t value, __u8 skip_if_not = 0) {
    code_.push_back({static_cast<__u16>(code), 0, skip_if_not, static_cast<__u32>(value)});
  }

  std::vector<sock_filter> code_;
};

constexpr unsigned failing_with(int error) { return SECCOMP_RET_ERRNO | error; }

}  // namespace

std::span<const Rule> rules() { return kRules; }

bool install_filter() {
  Filter filter;
  filter.load(offsetof(seccomp_data, arch));
  filter.give_if(BPF_JEQ, AUDIT_ARCH_I386, failing_with(ENOSYS));  // Its calls have other numbers.
  filter.load(offsetof(seccomp_data, nr));
  filter.give_if(BPF_JGT, kLastKnown, failing_with(ENOSYS));
  filter.for_call(SYS_newfstatat, [&] {  // This is how glibc makes fstat.
    filter.load_argument(3);
    filter.give_if(BPF_JEQ, AT_EMPTY_PATH, SECCOMP_RET_ALLOW);
    filter.give(SECCOMP_RET_TRACE);
  });
  filter.for_call(SYS_ioctl, [&] {  // Those that change a file which is open only for reading.
    constexpr unsigned kSubvolumesAndClones = 0x9400;
    filter.load_argument(1);
    filter.give_if(BPF_JEQ, FS_IOC_SETFLAGS, failing_with(EOPNOTSUPP));
    filter.give_if(BPF_JEQ, FS_IOC_FSSETXATTR, failing_with(EOPNOTSUPP));
    filter.mask(0xff00);
    filter.give_if(BPF_JEQ, kSubvolumesAndClones, failing_with(EOPNOTSUPP));
    filter.give(SECCOMP_RET_ALLOW);
  });
  for (const Rule& rule : kRules) filter.give_if(BPF_JEQ, rule.number, SECCOMP_RET_TRACE);
  for (const long number : kAbsent) filter.give_if(BPF_JEQ, number, failing_with(ENOSYS));
  for (const long number : kForbidden) filter.give_if(BPF_JEQ, number, failing_with(EPERM));
  filter.give(SECCOMP_RET_ALLOW);
  return filter.install();
}

}  // namespace peakgate::shield
