//go:build !amd64 && !arm64

package filewatch

// Nothing is watched on a processor whose calls are not listed.
const auditProcessor = 0

func processorCalls() map[uint32][]pathArgument { return nil }
