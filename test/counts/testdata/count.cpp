// Prints the number of CPUs, as counted in the way that the argument names.
#include <iostream>
#include <omp.h>
#include <sched.h>
#include <string>
#include <thread>
#include <unistd.h>

int main(int, char **argv) {
	std::string way = argv[1];
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof allowed, &allowed);
	if (way == "sysconf") std::cout << sysconf(_SC_NPROCESSORS_ONLN);
	if (way == "affinity") std::cout << CPU_COUNT(&allowed);
	if (way == "concurrency") std::cout << std::thread::hardware_concurrency();
	if (way == "openmp") std::cout << omp_get_max_threads();
}
