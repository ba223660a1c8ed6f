//go:build cgo

package rehearse

import (
	"os/exec"
	"path/filepath"
	"testing"

	"allot/internal/testkit"
)

func TestARehearsalNamesTheCardsAsTheClientWould(t *testing.T) {
	t.Parallel()
	driver := testkit.TempDir(t) // it has three cards
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-o", filepath.Join(driver, "libnvidia-ml.so.1"), "../fit/testdata/nvml_stub.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const job = `gpus = "${param:cards}"
params = { cards = 1, want = "" }
step = [{ command = ["sh", "-c", 'test "$*" = "$WANT"', "sh", "${gpu_vendor}", "${gpus}"], append_args = true, env.WANT = "${param:want}" }]`
	for cards, want := range map[string]string{"1": "nvidia 0 x", "2": "nvidia 0,1 x --device 0 --device 1"} {
		d := newDesk(t, map[string]string{"job.toml": job})
		d.env = []string{"LD_LIBRARY_PATH=" + driver}
		if r := d.rehearse("--set", "cards="+cards, "--set", "want="+want, "--", "x"); !r.OK {
			t.Errorf("with %s cards:\n%s", cards, r.text)
		}
	}
}
