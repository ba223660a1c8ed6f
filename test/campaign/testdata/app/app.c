// app is every program of the campaign's jobs. Its results depend on all that it reads, so that lost, repeated
// or damaged work shows in them. It is C because it must start in well under a millisecond.
//
//   setup                                       make a file in an unpacked archive
//   solve FIRST NAMING SIGNAL RESULT [FROM]     run some rounds, with a checkpoint after each
//   unit FIRST BAD                              run one unit of a queue; the unit numbered BAD always fails
//   serve FIRST BAD                             the same, as a persistent worker
//
// FIRST is the number of the program's first point. $DATA lists the files to read, and with $STRAY set the
// program leaves a detached process behind.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 3 };

static int gate = -1, arrivals = -1;
static sigset_t stop_signals;

static _Noreturn void fail(const char *what) {
	fprintf(stderr, "app: %s: %s\n", what, strerror(errno));
	_exit(9);
}

// pass tells the test that the program has come to a point, and waits while the test has that byte of the
// gate locked. Only here does the program take its stop signal.
static void pass(int point) {
	if (gate < 0) return;
	dprintf(arrivals, "%d %d\n", point, getpid());
	struct flock lock = {.l_type = F_RDLCK, .l_start = point, .l_len = 1};
	sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
	if (fcntl(gate, F_OFD_SETLKW, &lock)) fail("gate");
	usleep(300);
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
}

static unsigned mix_file(unsigned sum, const char *path) {
	FILE *file = fopen(path, "r");
	if (!file) fail(path);
	for (int c; (c = getc(file)) != EOF;) sum = sum * 31 + c;
	fclose(file);
	return sum;
}

static unsigned mix_data(unsigned sum) {
	char *list = strdup(getenv("DATA"));
	for (char *path = strtok(list, ":"); path; path = strtok(NULL, ":")) sum = mix_file(sum, path);
	free(list);
	return sum;
}

static int create(const char *path) {
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	if (fd < 0) fail(path);
	return fd;
}

static const char *naming;
static int rounds;
static unsigned state = 1;

// save writes a checkpoint in two pieces, with a point between them unless that is negative. So a kill can
// tear it, except with the naming "renamed".
static void save(int point) {
	char name[32] = "draft";
	if (!strcmp(naming, "numbered")) sprintf(name, "state_%d.cpt", rounds);
	if (!strcmp(naming, "alternating")) sprintf(name, "state_%c.cpt", 'a' + rounds % 2);
	int fd = create(name);
	dprintf(fd, "%d ", rounds);
	if (point >= 0) pass(point);
	dprintf(fd, "%u end\n", state);
	close(fd);
	if (!strcmp(naming, "renamed") && rename(name, "state_a.cpt")) fail(name);
}

// The status is 0, so only Allot knows that the step has not finished.
static void save_and_exit(int sig) {
	save(-1);
	_exit(0);
}

static void load(const char *path) {
	char end[4];
	FILE *file = fopen(path, "r");
	if (!file) fail(path);
	errno = EBADMSG;
	if (fscanf(file, "%d %u %3s", &rounds, &state, end) != 3 || strcmp(end, "end")) fail(path);
	fclose(file);
}

static void report_progress(void) {
	int fd = create(getenv("ALLOT_PROGRESS_FILE"));
	dprintf(fd, "%d/%d\n", rounds, ROUNDS);
	close(fd);
}

static void solve(int first, int stop_signal, const char *result, const char *from) {
	sigaddset(&stop_signals, stop_signal);
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	signal(stop_signal, save_and_exit);
	glob_t found;
	if (from) {
		load(from);
	} else if (!glob("state_*.cpt", 0, NULL, &found)) {
		errno = EEXIST;
		fail("cannot start afresh over a checkpoint");
	}
	while (report_progress(), rounds < ROUNDS) {
		pass(first + 2 * rounds);
		state = mix_data(state) + rounds++;
		save(first + 2 * rounds - 1);
	}
	pass(first + 2 * ROUNDS);
	dprintf(create(result), "%u\n", mix_data(state));
}

// run_unit prints its row in two pieces, with its point between them.
static int run_unit(int first, int bad, int unit, const char *input) {
	dprintf(1, "unit %d", unit);
	pass(first + unit);
	if (unit == bad) return 0;
	dprintf(1, " gives %u\n", mix_data(input ? mix_file(unit, input) : unit));
	return 1;
}

static void serve(int first, int bad) {
	for (char line[4096]; fgets(line, sizeof line, stdin);) {
		int unit = atoi(strtok(line, "\t\n"));
		dprintf(1, run_unit(first, bad, unit, strtok(NULL, "\n")) ? "allot done\n" : "\nallot failed\n");
	}
}

static void leave_stray(void) {
	if (fork()) return;
	setsid();
	close(0), close(1), close(2);
	for (;;) pause();
}

int main(int argc, char **argv) {
	signal(SIGPIPE, SIG_IGN); // after a kill, nobody reads this run's arrivals
	if (getenv("STRAY")) leave_stray();
	// A set-up command does not start in the slot. An earlier task that only fills the cache has no gate.
	int slot = open(getenv("ALLOT_SLOT") ?: ".", O_PATH);
	gate = openat(slot, "gate", O_RDONLY);
	arrivals = openat(slot, "arrivals", O_WRONLY | O_NONBLOCK);

	if (!strcmp(argv[1], "setup")) {
		int fd = create("made");
		dprintf(fd, "made by ");
		pass(0);
		dprintf(fd, "setup\n");
	} else if (!strcmp(argv[1], "solve")) {
		naming = argv[3];
		solve(atoi(argv[2]), strcmp(argv[4], "TERM") ? SIGUSR1 : SIGTERM, argv[5], argv[6]);
	} else if (!strcmp(argv[1], "unit")) {
		return run_unit(atoi(argv[2]), atoi(argv[3]), atoi(getenv("ALLOT_UNIT")), getenv("ALLOT_INPUT")) ? 0 : 3;
	} else if (!strcmp(argv[1], "serve")) {
		serve(atoi(argv[2]), atoi(argv[3]));
	}
}
