// A stand-in for libnvidia-ml.so.1 with three unlike cards, in PCI order. Files in the slot steer it:
// "on_card" holds a card's index and a pid that computes there, and with "hang" every sample hangs.
// With "one_card" there is only the fastest. With "desktop" each has 4 GiB, of which 450 MiB are in use.
#include <stdio.h>
#include <unistd.h>

typedef struct {
	const char *name, *uuid;
	unsigned bus;
	unsigned long long gigabytes, free_gigabytes;
	int major, minor;
} card;

static card cards[] = {
	{"Slow 4G", "GPU-slow", 0x01, 4, 4, 6, 1},
	{"Fast 24G", "GPU-fast", 0x41, 24, 24, 8, 9},
	{"Middle 12G", "GPU-middle", 0x81, 12, 7, 7, 5},
};

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
static int one_card(void) { return access("one_card", F_OK) == 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = one_card() ? 1 : 3, 0; }
int nvmlDeviceGetHandleByIndex_v2(int index, card **handle) { return *handle = &cards[index + one_card()], 0; }
int nvmlDeviceGetName(card *c, char *text, unsigned size) { return snprintf(text, size, "%s", c->name) < 0; }
int nvmlDeviceGetUUID(card *c, char *text, unsigned size) { return snprintf(text, size, "%s", c->uuid) < 0; }
int nvmlDeviceGetCudaComputeCapability(card *c, int *major, int *minor) { return *major = c->major, *minor = c->minor, 0; }
int nvmlDeviceGetPowerUsage(card *c, unsigned *milliwatts) { return *milliwatts = c->gigabytes * 10000, 0; }
int nvmlDeviceGetTemperature(card *c, int sensor, unsigned *celsius) { return *celsius = 50 + c->major + sensor, 0; }

int nvmlDeviceGetPciInfo_v3(card *c, unsigned *pci) {
	pci[4] = 0, pci[5] = c->bus, pci[6] = 0; // after 16 bytes of text
	return 0;
}

int nvmlDeviceGetMemoryInfo(card *c, unsigned long long memory[3]) {
	memory[0] = c->gigabytes * 1000000000, memory[1] = c->free_gigabytes * 1000000000;
	if (access("desktop", F_OK) == 0) memory[0] = 4096ULL << 20, memory[1] = (4096ULL - 450) << 20;
	return 0;
}

int nvmlDeviceGetUtilizationRates(card *c, unsigned rates[2]) {
	if (access("hang", F_OK) == 0) {
		fclose(fopen("hanging", "w"));
		for (;;) pause();
	}
	return rates[0] = 10 * c->major, 0;
}

typedef struct {
	unsigned pid;
	unsigned long long memory;
	unsigned instances[2];
} process;

int nvmlDeviceGetComputeRunningProcesses_v3(card *c, unsigned *count, process *processes) {
	int index = -1;
	unsigned pid = 0;
	FILE *file = fopen("on_card", "r");
	if (file) {
		if (fscanf(file, "%d %u", &index, &pid) != 2) index = -1;
		fclose(file);
	}
	*count = index == c - cards;
	if (*count) processes[0] = (process){pid, 1500000000, {0, 0}};
	return 0;
}
