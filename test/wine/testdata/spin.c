// spin NAME THREADS [child] keeps that many threads busy until the file "enough" exists. With "child" it
// has a copy of itself do so. It writes its first affinity mask and its count variable to NAME.first,
// and makes NAME.wider once that mask has changed. It is C so that it has no other threads.
#include <windows.h>

#include <process.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long long affinity(void) {
	DWORD_PTR own, all;
	GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
	return own;
}

static void note(const char *name, const char *ending, unsigned long long mask) {
	char draft[MAX_PATH], path[MAX_PATH];
	snprintf(draft, sizeof draft, "%s.draft", name);
	snprintf(path, sizeof path, "%s.%s", name, ending);
	FILE *file = fopen(draft, "wb");
	const char *count = getenv("NUMBER_OF_PROCESSORS");
	fprintf(file, "%llu %s", mask, count ? count : "none");
	fclose(file);
	rename(draft, path);
}

static DWORD WINAPI spin_for(void *milliseconds) {
	for (ULONGLONG end = GetTickCount64() + (UINT_PTR)milliseconds; GetTickCount64() < end;) {
	}
	return 0;
}

int main(int count, char **words) {
	if (count > 3) {
		return _spawnl(_P_WAIT, words[0], words[0], words[1], words[2], NULL);
	}
	unsigned long long mask = affinity();
	note(words[1], "first", mask);
	int threads = atoi(words[2]);
	for (int i = 1; i < threads; i++) {
		CreateThread(NULL, 0, spin_for, (void *)(UINT_PTR)INFINITE, 0, NULL);
	}
	while (GetFileAttributesA("enough") == INVALID_FILE_ATTRIBUTES) {
		if (threads > 0) {
			spin_for((void *)50);
		} else {
			Sleep(50);
		}
		if (affinity() != mask) {
			note(words[1], "wider", mask = affinity());
		}
	}
	return 0;
}
