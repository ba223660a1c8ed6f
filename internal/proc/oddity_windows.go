package proc

// Review finds nothing, since Windows has no job control and nobody can see our pauses.
func (t *Tree) Review() []Oddity { return nil }
