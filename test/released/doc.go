// Package released holds this tree to what the release, commit 399d91f, gave its users: its names, its
// stored formats, and the tasks that it has begun. docs/testing.md says how to rewrite the test data.
package released
