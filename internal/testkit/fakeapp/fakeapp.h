#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A script is the words from `at` up to `end`.
typedef struct {
	char **at, **end;
} script;

void run(script s);
void obey_sigterm(void);
_Noreturn void fail(const char *what);

void ledger_open(void);
void ledger_forked(void);
void ledger_record(void);

void trap(int listener);
void trap_syncs(int listener);
void refuse_locks(void);
void trap_waits(int listener);
void trap_opens(int listener);

void load_filter(const char *path);
void deny_files(script patterns);
void isolate(void);
void bind_in_private(const char *from, const char *to);
void mount_in_private(const char *type, const char *dir, const char *options);

void hold_file(const char *path, int megabytes);
void hold_segment(int megabytes);
void map_held(void);

void spin(double cpu_seconds, int in_kernel);
void rest(double seconds);
extern int beat_ms;
