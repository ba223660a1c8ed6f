package sandbox

// Policy returns what the box was ordered with.
func (b *Box) Policy() Policy { return b.policy }

// Support says what the host has given. It is known once Open has returned.
func (b *Box) Support() Support { return b.support }

// Restricts reports whether there is a box, and it is a sandbox.
func (b *Box) Restricts() bool { return b != nil && b.policy.Restricts }

// Temp is the temporary folder, as sandboxed programs name it.
func (b *Box) Temp() string { return b.temp }
