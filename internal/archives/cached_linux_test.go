package archives

import (
	"errors"
	"syscall"
	"testing"

	"allot/internal/diskfull"
	"allot/internal/unpack"
)

func TestOnlyTheSlotHasTheDiskBoundAndIsToldWhyItIsUsed(t *testing.T) {
	for want, cause := range map[string]error{cacheUnusable: syscall.EACCES, cacheFull: syscall.ENOSPC} {
		task := newTestTask(t, cachedEnv)
		task.setting.Terms.DiskBound, task.setting.Terms.Preferences.Disk.MaxUsedGB = 10_000, 5
		if request := task.request(task.Unpack(task.setting)); request.MaxBytes != 0 || request.Disk.MaxUsedGB != 5 {
			t.Errorf("the request for the cache is %+v", request)
		}
		task.HelperFailed(HelperStatus(errors.Join(unpack.ErrNoCache, cause)))
		task.next() // saves the slot's size
		if request := task.request(task.Unpack(task.setting)); request.MaxBytes == 0 || request.WhyUncached != want || diskfull.Mentioned(want) {
			t.Errorf("the request for the slot is %+v, want the cause %q", request, want)
		}
	}
}
