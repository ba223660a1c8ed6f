// Package output tests what passes through Allot on its way out: programs' output, their progress, and
// users' text.
package output
