package diagnose

import "allot/internal/proc"

// Windows has no #! lines, and its own errors name their causes.

func refusalCause(proc.Spec, string, error) string { return "" }
func scriptCause(proc.Spec, int) string            { return "" }
