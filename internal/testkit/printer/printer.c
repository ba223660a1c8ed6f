//go:build ignore

// printer LINES SECONDS prints "step N" in lines of 100 bytes, SECONDS apart, and never flushes. Then it waits for a signal.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
	if (argc != 3)
		return 2;
	for (int step = 1; step <= atoi(argv[1]); step++) {
		printf("step %-94d\n", step);
		sleep(atoi(argv[2]));
	}
	return pause();
}
