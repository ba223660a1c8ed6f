//go:build ignore

// An MPI rank that needs 5 s to save. It writes how many signals it has had into saved_RANK.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t terms, usr1s;

static void count(int signal) { signal == SIGTERM ? terms++ : usr1s++; }

static void note(const char *what, int rank) {
	char name[32];
	snprintf(name, sizeof name, "%s_%d", what, rank);
	FILE *file = fopen(name, "w");
	fprintf(file, "TERM %d USR1 %d\n", terms, usr1s);
	fclose(file);
}

int main(int argc, char **argv) {
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	signal(SIGTERM, count);
	signal(SIGUSR1, count);
	note("ready", rank);
	while (terms + usr1s == 0)
		usleep(10000);
	for (int tick = 0; tick < 500; tick++)
		usleep(10000);
	MPI_Barrier(MPI_COMM_WORLD);
	note("saved", rank);
	return MPI_Finalize();
}
