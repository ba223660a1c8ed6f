package proc

import "time"

// MemoryFiles is always empty, as Windows has no files that live in memory.
type MemoryFiles struct{}

// FindMemoryFiles finds none.
func FindMemoryFiles([]Info, MemoryFiles) MemoryFiles { return MemoryFiles{} }

// Total is 0.
func (*MemoryFiles) Total() uint64 { return 0 }

// Shares is empty.
func (*MemoryFiles) Shares() map[int]uint64 { return nil }

// Cost is 0.
func (*MemoryFiles) Cost() time.Duration { return 0 }

// MemoryBeside is the process's PrivateMemory.
func (*MemoryFiles) MemoryBeside(process Identity) (uint64, bool) { return process.PrivateMemory() }

// HostSharedMemory is 0.
func HostSharedMemory() uint64 { return 0 }
