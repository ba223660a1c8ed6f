package topology

import "time"

// Describe returns these CPUs of this host.
func Describe([]int) []CPU { return nil }

// IdleTime returns how long these CPUs have been idle since the host started, together.
func IdleTime([]int) time.Duration { return 0 }
