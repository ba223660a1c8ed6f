package scheduler

// Occupied returns how many of a queue's workers are there now. After Resize that is more than Workers until
// the surplus has ended. For any other step it is 0.
func (r *Run) Occupied() int {
	if q, isQueue := r.shape.(interface{ busy(*Run) int }); isQueue {
		return q.busy(r)
	}
	return 0
}
