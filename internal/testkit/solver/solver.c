//go:build ignore

// solver relaxes the temperature of a plate by Jacobi's method, as many real solvers would: it starts a
// thread for each CPU that it counts, and they meet at a spinning barrier after each sweep. A sweep takes
// some tens of microseconds, and its work and its result do not depend on the number of threads.
//
//   -t THREADS   start this many, in place of sysconf(_SC_NPROCESSORS_ONLN)
//   -n SWEEPS    end after so many sweeps
//   -s SECONDS   end after so much time, running or not
//
// With neither limit it runs until SIGTERM. It prints "threads N" at its start, and the other fields of
// solver.Result at its end.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SIDE = 160 }; // both plates fit a core's own cache, so that a neighbour's use of memory matters little

static double plates[2][SIDE + 2][SIDE + 2];
static long threads, most_sweeps;
static double most_seconds, began;
static atomic_bool terminated;

static atomic_long arrived, sweeps;
static bool finished; // written only while every other thread waits at the barrier

static double seconds(clockid_t clock) {
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void note_sigterm(int sig) { terminated = true; }

// meet waits until all threads have done a sweep. The last to arrive decides whether there is another.
static void meet(long sweep) {
	if (++arrived < threads) {
		while (sweeps == sweep) {}
		return;
	}
	arrived = 0;
	finished = terminated || sweep + 1 == most_sweeps || (most_seconds > 0 && seconds(CLOCK_MONOTONIC) - began >= most_seconds);
	sweeps++;
}

static void *relax(void *number) {
	int first = 1 + SIDE * (long)number / threads, end = 1 + SIDE * ((long)number + 1) / threads;
	for (long sweep = 0; !finished; sweep++) {
		double(*from)[SIDE + 2] = plates[sweep % 2], (*to)[SIDE + 2] = plates[1 - sweep % 2];
		for (int y = first; y < end; y++)
			for (int x = 1; x <= SIDE; x++) to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
		meet(sweep);
	}
	return NULL;
}

static _Noreturn void fail(const char *why) {
	fprintf(stderr, "solver: %s\n", why);
	exit(2);
}

int main(int argc, char **argv) {
	threads = sysconf(_SC_NPROCESSORS_ONLN);
	for (int option; (option = getopt(argc, argv, "t:n:s:")) != -1;) {
		if (option == 't') threads = atol(optarg);
		else if (option == 'n') most_sweeps = atol(optarg);
		else if (option == 's') most_seconds = atof(optarg);
		else fail("the options are -t THREADS, -n SWEEPS and -s SECONDS");
	}
	if (threads < 1) fail("it needs at least one thread");
	if (!most_sweeps && !most_seconds) signal(SIGTERM, note_sigterm);
	printf("threads %ld\n", threads);
	fflush(stdout);

	// One edge is hot. Nothing starts at 0, which would fill the plate with slow denormal numbers.
	for (int y = 0; y < SIDE + 2; y++)
		for (int x = 0; x < SIDE + 2; x++) plates[0][y][x] = plates[1][y][x] = y == 0 ? 400 : 300;

	began = seconds(CLOCK_MONOTONIC);
	double cpu_before = seconds(CLOCK_PROCESS_CPUTIME_ID);
	pthread_t *team = calloc(threads, sizeof *team);
	for (long i = 1; i < threads; i++)
		if (!team || pthread_create(&team[i], NULL, relax, (void *)i)) fail("cannot start a thread");
	relax(0);
	for (long i = 1; i < threads; i++) pthread_join(team[i], NULL);

	double sum = 0;
	for (int y = 1; y <= SIDE; y++)
		for (int x = 1; x <= SIDE; x++) sum += plates[sweeps % 2][y][x];
	printf("sweeps %ld\nseconds %.6f\ncpu %.6f\ntemperature %.17g\n", sweeps, seconds(CLOCK_MONOTONIC) - began,
		seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, sum / (SIDE * SIDE));
	return 0;
}
