// Package campaign strikes small random jobs with random faults, and judges each task by its result.
//
// A seed fixes a job, a back end and a list of faults. The task must end with the outputs and the credit
// of an unbroken run of that job, or with a failure that names a fault which struck. No process or cgroup
// may survive it, and no credit may be paid twice.
//
// The job's program stops at a gate that the test moves forward, so a fault is aimed by the task's progress
// and not by the clock. Where a fault lands between two such points is up to the machine, so a seed that has
// failed may need several tries to fail again.
//
// scripts/campaign runs many seeds in batches, and adds up the lines that begin with "tally".
package campaign
