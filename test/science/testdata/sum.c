//go:build ignore

// MPI ranks add up an array that is too large for one message of any transport. Rank 0 prints the last sum.
#include <mpi.h>
#include <stdio.h>

enum { length = 1 << 18 };
static int numbers[length], sums[length];

int main(int argc, char **argv) {
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	numbers[length - 1] = 20 + rank;
	MPI_Reduce(numbers, sums, length, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0) printf("%d\n", sums[length - 1]);
	return MPI_Finalize();
}
