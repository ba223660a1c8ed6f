package console

// Repeats counts one kind of message. The client uploads only the last 63 KiB of the log, and that
// part must still hold the plan.
type Repeats struct{ count int }

// Within counts one more message, and reports whether there have been at most this many.
func (r *Repeats) Within(most int) bool {
	r.count++
	return r.count <= most
}
