package report

// How far one part of the sandbox holds.
const (
	Enforced = "enforced"
	Partly   = "partly"
	Open     = "open"    // the host cannot enforce it
	Allowed  = "allowed" // the job has asked for it
)

// Sandbox says which parts of the sandbox held in the task's last run.
type Sandbox struct {
	Files   string `json:"files"`
	Network string `json:"network"`
	Signals string `json:"signals"`

	LandlockABI int  `json:"landlock_abi"` // 0 without Landlock
	Namespaces  bool `json:"namespaces"`
}
