// These verbs put the process in a sandbox, which its children and the program that it becomes inherit.
#include "fakeapp.h"
#include <fnmatch.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

void load_filter(const char *path) {
	static struct sock_filter rules[BPF_MAXINSNS];
	int fd = open(path, O_RDONLY);
	ssize_t bytes = read(fd, rules, sizeof rules);
	if (bytes <= 0 || close(fd)) fail(path);
	struct sock_fprog filter = {bytes / sizeof *rules, rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) fail("seccomp");
}

static int opens_one_of(struct seccomp_notif *call, script patterns) {
	char path[512] = {0};
	struct iovec ours = {path, sizeof path - 1}, theirs = {(void *)(uintptr_t)call->data.args[1], sizeof path - 1};
	process_vm_readv(call->pid, &ours, 1, &theirs, 1, 0); // it reads less if the path is at the end of a mapping
	for (; patterns.at < patterns.end; patterns.at++)
		if (!fnmatch(*patterns.at, path, 0)) return 1;
	return 0;
}

// answer_opens returns when the last process under the filter has gone.
static void answer_opens(int listener, script patterns) {
	for (struct pollfd ready = {listener, POLLIN}; poll(&ready, 1, -1) > 0 && !(ready.revents & POLLHUP);) {
		struct seccomp_notif call = {0};
		if (ready.revents & POLLNVAL) usleep(1000); // the filter is not installed yet
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
		struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
		if (opens_one_of(&call, patterns)) answer = (struct seccomp_notif_resp){.id = call.id, .error = -EACCES};
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
}

// As under AppArmor, the files stay visible. A filter cannot read a path, so it asks another process.
// That one is an orphan, outside the filter, and shares our descriptors until we call exec.
void deny_files(script patterns) {
	const int listener = 201;
	pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
	if (child == 0) {
		if (setsid() > 0 && !chdir("/") && syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0) == 0) answer_opens(listener, patterns);
		_exit(0);
	}
	if (child < 0 || waitpid(child, NULL, 0) < 0) fail("clone");
	trap_opens(listener);
}

void isolate(void) {
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL)) fail("isolate");
}

void mount_in_private(const char *type, const char *dir, const char *options) {
	isolate();
	if (mount(type, dir, type, 0, options)) fail(dir);
}

void bind_in_private(const char *from, const char *to) {
	isolate();
	if (mount(from, to, NULL, MS_BIND, NULL)) fail(to);
}
