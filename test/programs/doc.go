// Package programs tests the keys that adapt Allot to a program: its progress, its stop, its resume, its inputs and
// its environment. The programs here are small scripts. Package science has the real ones.
package programs
