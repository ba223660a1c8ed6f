// Package nvidia checks Allot on a real NVIDIA card, which the other suites only imitate. It runs only
// when it is given a Python that has PyTorch with CUDA, and needs the first card to itself:
//
//	scripts/test --all -v ./test/nvidia -python /path/to/python
package nvidia
