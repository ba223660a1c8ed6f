package proc

import "os"

// Alarm is the loop's sleep.
type Alarm = plainAlarm

// NewAlarm returns an alarm whose sleep also ends when one of these signals comes.
func NewAlarm(signals <-chan os.Signal) (*Alarm, error) { return newPlainAlarm(signals), nil }
