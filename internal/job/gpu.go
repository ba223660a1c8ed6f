package job

import (
	"slices"

	"allot/internal/tomlfile"
)

// MaxGPUs is the most cards of one maker that the client knows.
const MaxGPUs = 64

// Fence says whether programs see only the task's cards.
type Fence int

// The values of gpu_fence.
const (
	FenceUnset Fence = iota // Allot decides
	FenceOn
	FenceOff
)

func (r *reader) fence(v tomlfile.Value) Fence {
	if r.flag(v) {
		return FenceOn
	}
	return FenceOff
}

// NeedsGPU reports whether the job declares that it needs a card.
func (j *Job) NeedsGPU() bool {
	return j.GPUs > 0 || slices.ContainsFunc(j.Steps, func(s Step) bool { return s.GPUMemory > 0 || s.GPUCapability > 0 })
}

// TellsPrograms reports whether any of these macros stands in a text that a program gets or must agree with.
// That leaves out the names of output streams, which only Allot opens.
func (j *Job) TellsPrograms(macros ...string) bool {
	texts := valuesOf(j.Env)
	for _, u := range j.Unpacks {
		texts = append(append(texts, u.Archive), u.Setup...)
	}
	for _, trickle := range j.Trickles {
		texts = append(texts, trickle.File)
	}
	for _, s := range j.Steps {
		texts = append(texts, slices.Concat(s.Command, s.ResumeCommand, s.MoreCheckpointFiles, valuesOf(s.Env))...)
		texts = append(texts, s.Dir, s.Streams.Stdin, s.ProgressFile, s.ProgressLog, s.CheckpointFile)
		if w := s.Workers; w != nil {
			texts = append(texts, slices.Concat(w.Command, valuesOf(w.Env), []Text{w.Streams.Stdin, w.Inputs})...)
		}
	}
	return slices.ContainsFunc(texts, func(t Text) bool { return t.Uses(macros...) })
}

func valuesOf(variables []Variable) (texts []Text) {
	for _, v := range variables {
		texts = append(texts, v.Value)
	}
	return texts
}
