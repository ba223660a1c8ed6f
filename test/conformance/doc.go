// Package conformance checks, from outside and through the real binary, that every back end keeps
// the same promises. Its limits are ones that a busy machine cannot break; scripts/bench measures
// how closely the targets are met.
//
//	scripts/test ./test/conformance -backends signals,cgroup1
//	scripts/test ./test/conformance -run Chaos -runs 67 -seed 1
package conformance
