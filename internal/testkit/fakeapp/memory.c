// These verbs hold memory that shows in no process's resident size.
#include "fakeapp.h"
#include <sys/mman.h>
#include <sys/shm.h>

static char megabyte[1000000];
static int last_file = -1, last_segment = -1;
static size_t last_bytes;

void hold_file(const char *path, int megabytes) {
	last_file = path ? open(path, megabytes ? O_RDWR | O_CREAT : O_RDONLY, 0644) : memfd_create("held", 0);
	if (last_file < 0) fail("hold");
	last_segment = -1, last_bytes = megabytes * sizeof megabyte;
	while (megabytes-- > 0)
		if (write(last_file, megabyte, sizeof megabyte) < 0) fail("hold");
}

// Each megabyte is attached only while it is written, so the process itself stays small.
void hold_segment(int megabytes) {
	last_bytes = megabytes * sizeof megabyte;
	if ((last_segment = shmget(IPC_PRIVATE, last_bytes, 0600)) < 0) fail("shmget");
	for (size_t done = 0; done < last_bytes; done += sizeof megabyte) {
		char *memory = shmat(last_segment, NULL, 0);
		if (memory == MAP_FAILED) fail("shmat");
		memset(memory + done, 1, sizeof megabyte);
		shmdt(memory);
	}
}

void map_held(void) {
	char *memory = last_segment >= 0 ? shmat(last_segment, NULL, 0) : mmap(NULL, last_bytes, PROT_WRITE, MAP_SHARED, last_file, 0);
	if (memory == MAP_FAILED) fail("map");
	memset(memory, 1, last_bytes);
}
