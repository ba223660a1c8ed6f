// sleeper stands in for an interactive program. "sleeper N" sleeps N times for about a millisecond, and
// then prints how many microseconds late it woke each time.
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum { SECOND = 1000000000 };

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (long long)t.tv_sec * SECOND + t.tv_nsec;
}

int main(int argc, char **argv) {
	int count = argc == 2 ? atoi(argv[1]) : 0;
	long long *late = count > 0 ? calloc(count, sizeof *late) : NULL;
	if (!late) {
		fputs("usage: sleeper N\n", stderr);
		return 2;
	}
	prctl(PR_SET_TIMERSLACK, 1); // or the kernel may put each timer off by 50 us
	for (int i = 0; i < count; i++) {
		long long due = now() + 500000 + rand() % 1000000; // uneven, so as not to keep step with the kernel's tick
		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / SECOND, due % SECOND}, NULL)) {}
		late[i] = now() - due;
	}
	for (int i = 0; i < count; i++) printf("%.1f\n", late[i] / 1e3);
	return 0;
}
