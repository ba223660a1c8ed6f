// A seccomp filter lets a test see the calls of a program that has no hook for that, and act just before one.
#include "fakeapp.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define NOTIFY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)
#define CALL(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), NOTIFY

static void install(struct sock_filter *rules, size_t count, int listener) {
	struct sock_fprog filter = {count, rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) fail("no_new_privs");
	int fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	if (fd < 0 || dup3(fd, listener, O_CLOEXEC) < 0) fail("seccomp");
	close(fd);
}

void trap(int listener) {
	struct sock_filter rules[] = {
		LOAD(nr),
		CALL(write), CALL(pwrite64), CALL(fsync), CALL(fdatasync), CALL(syncfs), CALL(truncate), CALL(ftruncate),
		CALL(renameat), CALL(renameat2), CALL(unlinkat), CALL(mkdirat), CALL(symlinkat), CALL(fchmodat),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		LOAD(args[2]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR | O_CREAT, 0, 1),
		NOTIFY,
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	install(rules, sizeof rules / sizeof *rules, listener);
}

void trap_syncs(int listener) {
	struct sock_filter rules[] = {LOAD(nr), CALL(fsync), CALL(fdatasync), CALL(syncfs), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	install(rules, sizeof rules / sizeof *rules, listener);
}

void trap_opens(int listener) {
	struct sock_filter rules[] = {LOAD(nr), CALL(openat), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	install(rules, sizeof rules / sizeof *rules, listener);
}

// As on NFS with no lock daemon. No listener is needed, since the filter gives the answer.
void refuse_locks(void) {
	struct sock_filter rules[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 3),
		LOAD(args[1]),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_SETLK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) fail("seccomp");
}

void trap_waits(int listener) {
	struct sock_filter rules[] = {LOAD(nr), CALL(wait4), CALL(waitid), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	install(rules, sizeof rules / sizeof *rules, listener);
}
