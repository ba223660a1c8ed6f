// fakeapp stands in for a science application. Its arguments are verbs, run in order.
// It is C because Go cannot fork. S is seconds and N a count; either may be "inf".
//
//   spin S, syscalls S    use S seconds of user time, or of system time
//   rest S, await FILE    idle, with a sign of life every 20 ms, or every `beat MS` or $FAKEAPP_BEAT
//   pause                 idle for good, at no cost
//   repeat N [ ... ]
//   count N [ ... ]       repeat, from and to $ALLOT_CHECKPOINT_FILE, writing $ALLOT_PROGRESS_FILE
//   fork N [ ... ]        children that run the verbs and exit; `wait` waits for them all
//   forkas PID [ ... ]    one child with that pid, which takes root
//   vfork                 wait for good for a child that pauses in this process's memory
//   threads N [ ... ]     `leave` ends the calling thread alone
//   bomb N                double N times, ignoring refusals; the copies pause
//   setsid, nice N, user UID, setenv NAME TEXT, exec PROGRAM ARGS...
//   ignore SIG, raise SIG, exit N
//   onterm [ ... ]        on SIGTERM run the verbs and exit 0; children do not inherit this
//   alloc MB              touch memory, which later children share
//   memfd MB, hold FILE MB     write to a file and keep it open; with 0 MB, only open it for reading
//   segment MB            fill a System V segment, which outlives the process unless it is isolated
//   map                   map the last of those, and touch all of it
//   fill FILE MB          write a large file, which fills the page cache
//   write FILE TEXT, append FILE TEXT, print TEXT, warn TEXT     one line each
//   flood FD MB TEXT      write that line over and over
//   trap FD               hold up each later call that changes a file, until the listener at FD answers
//   trapwaits FD          the same for each call that waits for a child
//   trapsyncs FD          the same for each call that waits for the disk
//   nolocks               make each later attempt to lock a file fail
//   filter FILE           install the seccomp filter that FILE holds
//   deny [ PATTERN... ]   refuse to open the paths that match, which takes root
//   isolate               take mounts and System V segments of its own; `mount TYPE DIR OPTIONS` does that first
//   bind FROM TO          isolate, and show the folder FROM in place of TO
//   undumpable
//
// A word such as $NAME stands for that environment variable.
#include "fakeapp.h"
#include <grp.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static script on_term;
static volatile sig_atomic_t terminated;

_Noreturn void fail(const char *what) {
	fprintf(stderr, "fakeapp: %s: %s\n", what, strerror(errno));
	_exit(99);
}

static _Noreturn void misuse(const char *what) {
	errno = EINVAL;
	fail(what);
}

static _Noreturn void finish(int status) {
	ledger_record();
	_exit(status);
}

static const char *word(script *s) {
	if (s->at == s->end) misuse("a verb lacks an argument");
	const char *text = *s->at++;
	if (text[0] != '$') return text;
	return getenv(text + 1) ? getenv(text + 1) : "";
}

static double number(script *s) {
	const char *text = word(s);
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end) misuse(text);
	return value;
}

static script block(script *s) {
	if (strcmp(word(s), "[")) misuse("a verb lacks its [");
	char **first = s->at;
	for (int depth = 1; depth > 0;) {
		const char *text = word(s);
		depth += !strcmp(text, "[") - !strcmp(text, "]");
	}
	return (script){first, s->at - 1};
}

static int signal_named(const char *name) {
	for (int sig = 1; sig < 32; sig++)
		if (!strcmp(name, sigabbrev_np(sig))) return sig;
	misuse(name);
}

static void note_sigterm(int sig) { terminated = sig; }

void obey_sigterm(void) {
	if (!terminated || !on_term.at) return;
	script verbs = on_term;
	on_term.at = NULL;
	run(verbs);
	finish(0);
}

static void write_line(const char *path, int mode, const char *text) {
	int fd = open(path, O_WRONLY | O_CREAT | mode, 0644);
	if (fd < 0 || dprintf(fd, "%s\n", text) < 0) fail(path);
	close(fd);
}

static void count(int total, script body) {
	const char *checkpoint = getenv("ALLOT_CHECKPOINT_FILE"), *progress = getenv("ALLOT_PROGRESS_FILE");
	char text[32];
	int done = 0;
	FILE *saved = checkpoint ? fopen(checkpoint, "r") : NULL;
	if (saved && (fscanf(saved, "%d", &done) != 1 || fclose(saved))) misuse(checkpoint);
	while (done++ < total) {
		run(body);
		snprintf(text, sizeof text, "%d/%d", done, total);
		if (progress) write_line(progress, O_TRUNC, text);
		if (!checkpoint) continue;
		write_line("fakeapp.saving", O_TRUNC, text);
		if (rename("fakeapp.saving", checkpoint)) fail(checkpoint);
	}
}

// split forks. The child gets the wanted pid, or any for 0.
static pid_t split(pid_t wanted) {
	struct clone_args args = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
	pid_t child = wanted ? syscall(SYS_clone3, &args, sizeof args) : fork();
	// A dead process leaves /proc a moment before the kernel frees its pid.
	for (int tries = 0; wanted && child < 0 && errno == EEXIST && tries < 1000; tries++) {
		usleep(10000);
		child = syscall(SYS_clone3, &args, sizeof args);
	}
	if (child != 0) return child;
	ledger_forked();
	if (on_term.at) signal(SIGTERM, SIG_DFL);
	on_term.at = NULL;
	return 0;
}

static void fork_children(double n, pid_t wanted, script body) {
	while (n-- > 0) {
		pid_t child = split(wanted);
		if (child < 0) fail("fork");
		if (child > 0) continue;
		run(body);
		finish(0);
	}
}

static void bomb(int doublings) {
	pid_t first = getpid();
	while (doublings-- > 0) split(0);
	while (getpid() != first) pause();
}

static void *run_thread(void *body) {
	run(*(script *)body);
	ledger_record();
	return NULL;
}

static void start_threads(int n, script body) {
	script *shared = memcpy(malloc(sizeof body), &body, sizeof body);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (pthread_t thread; n-- > 0;)
		if ((errno = pthread_create(&thread, &small, run_thread, shared))) fail("pthread_create");
}

static void alloc(size_t bytes) {
	volatile char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED) fail("alloc");
	for (size_t i = 0; i < bytes; i += 4096) memory[i] = 1;
}

static void fill(const char *path, int megabytes) {
	static char megabyte[1000000];
	FILE *file = fopen(path, "w");
	while (file && megabytes-- > 0) fwrite(megabyte, sizeof megabyte, 1, file);
	if (!file || ferror(file) || fclose(file)) fail(path);
}

static void flood(int fd, double bytes, const char *text) {
	static char lines[1 << 16];
	size_t length = 0;
	while (length + strlen(text) + 2 < sizeof lines) length += sprintf(lines + length, "%s\n", text);
	for (; bytes > 0; bytes -= length)
		if (write(fd, lines, length) < 0) fail("flood");
}

static _Noreturn void exec(script s) {
	*s.end = NULL;
	execvp(*s.at, s.at);
	fail(*s.at);
}

#define VERB(name) else if (!strcmp(verb, name))

void run(script s) {
	while (s.at < s.end) {
		const char *verb = word(&s), *path;
		double n;
		if (!strcmp(verb, "spin")) spin(number(&s), 0);
		VERB("syscalls") spin(number(&s), 1);
		VERB("rest") rest(number(&s));
		VERB("beat") beat_ms = number(&s);
		VERB("await") for (path = word(&s); access(path, F_OK);) rest(beat_ms / 1000.0);
		VERB("pause") for (;;) { rest(0); pause(); }
		VERB("repeat") { n = number(&s); for (script body = block(&s); n-- > 0;) run(body); }
		VERB("count") { n = number(&s); count(n, block(&s)); }
		VERB("fork") { n = number(&s); fork_children(n, 0, block(&s)); }
		VERB("forkas") { n = number(&s); fork_children(1, n, block(&s)); }
		VERB("wait") while (wait(NULL) > 0 || errno == EINTR) obey_sigterm();
		VERB("threads") { n = number(&s); start_threads(n, block(&s)); }
		VERB("vfork") { if (vfork() == 0) for (;;) pause(); }
		VERB("leave") syscall(SYS_exit, 0);
		VERB("bomb") bomb(number(&s));
		VERB("setsid") { if (setsid() < 0) fail(verb); }
		VERB("nice") { if (setpriority(PRIO_PROCESS, 0, number(&s))) fail(verb); }
		VERB("user") { n = number(&s); if (setgroups(0, NULL) || setgid(n) || setuid(n)) fail(verb); }
		VERB("setenv") { path = word(&s); setenv(path, word(&s), 1); }
		VERB("exec") exec(s);
		VERB("ignore") signal(signal_named(word(&s)), SIG_IGN);
		VERB("raise") { setrlimit(RLIMIT_CORE, &(struct rlimit){0}); raise(signal_named(word(&s))); }
		VERB("exit") finish(number(&s));
		VERB("onterm") { on_term = block(&s); sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_sigterm}, NULL); }
		VERB("alloc") alloc(number(&s) * 1e6);
		VERB("memfd") hold_file(NULL, number(&s));
		VERB("hold") { path = word(&s); hold_file(path, number(&s)); }
		VERB("segment") hold_segment(number(&s));
		VERB("map") map_held();
		VERB("fill") { path = word(&s); fill(path, number(&s)); }
		VERB("write") { path = word(&s); write_line(path, O_TRUNC, word(&s)); }
		VERB("append") { path = word(&s); write_line(path, O_APPEND, word(&s)); }
		VERB("print") dprintf(STDOUT_FILENO, "%s\n", word(&s));
		VERB("warn") dprintf(STDERR_FILENO, "%s\n", word(&s));
		VERB("flood") { int fd = number(&s); n = number(&s); flood(fd, n * 1e6, word(&s)); }
		VERB("trap") trap(number(&s));
		VERB("trapsyncs") trap_syncs(number(&s));
		VERB("nolocks") refuse_locks();
		VERB("trapwaits") trap_waits(number(&s));
		VERB("filter") load_filter(word(&s));
		VERB("deny") deny_files(block(&s));
		VERB("isolate") isolate();
		VERB("mount") { const char *type = word(&s); path = word(&s); mount_in_private(type, path, word(&s)); }
		VERB("bind") { path = word(&s); bind_in_private(path, word(&s)); }
		VERB("undumpable") prctl(PR_SET_DUMPABLE, 0);
		else misuse(verb);
	}
}

int main(int argc, char **argv) {
	ledger_open();
	if (getenv("FAKEAPP_BEAT")) beat_ms = atoi(getenv("FAKEAPP_BEAT"));
	run((script){argv + 1, argv + argc});
	finish(0);
}
