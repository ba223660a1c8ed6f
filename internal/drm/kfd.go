package drm

import (
	"os"
	"path/filepath"
	"strconv"
)

// kfdDir describes the programs that use ROCm. They hand their work straight to the card, so fdinfo has
// no engine time for them, and on some kernels only a part of their memory.
const kfdDir = "sys/class/kfd/kfd"

// kfdIDs returns the id that ROCm's driver has for each render node, such as renderD128.
func kfdIDs(root string) map[string]string {
	ids := map[string]string{}
	parent := filepath.Join(root, kfdDir, "topology/nodes")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		ids["renderD"+pairs(text(dir, "properties"), " ")["drm_render_minor"]] = text(dir, "gpu_id")
	}
	return ids
}

// kfdMemory returns the bytes that a process holds on a card through ROCm.
func (s *Sampler) kfdMemory(pid int, c *Card) (bytes uint64) {
	if s.kfdIDs == nil {
		s.kfdIDs = kfdIDs(s.root)
	}
	for _, node := range c.nodes {
		if id := s.kfdIDs[node]; id != "" {
			bytes, _ = number(filepath.Join(s.root, kfdDir, "proc", strconv.Itoa(pid)), "vram_"+id)
		}
	}
	return bytes
}
