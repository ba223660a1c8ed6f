// Package counts tests limit_cpu_count = "all": what real runtimes count, and what becomes of the pins.
package counts
