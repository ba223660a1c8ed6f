package science

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// buildImageExample follows the example's README from the point where the packages are extracted.
func buildImageExample(t *testing.T) folder {
	f := copyExample(t, "image", "")
	_, err := exec.LookPath("buildah")
	testkit.Need(t, err == nil, "install buildah")
	// A store of the test's own, with a driver that needs no mounts.
	const building = `cd "$1" && cp -a "$2" root &&
		buildah --root "$3/store" --runroot "$3/run" --storage-driver vfs build --isolation chroot --tag oci-archive:primes.tar`
	run(t, "sh", "-c", building, "", f.dir, realclient.Installed(t, "image-packages"), t.TempDir())
	return f
}

func TestTheImageCountsPrimes(t *testing.T) {
	t.Parallel()
	f := buildImageExample(t)
	expectRehearsal(f, slices.Concat(selfContainedFinishes, []string{"sandbox", "image"}), "--set", "ranges=2", "--time-limit", "0")

	c := realclient.Start(t, realclient.Setup{})
	archive, _ := c.Project.Upload(runReleased(f, c, "--set", "ranges=2"), resultZip)
	counts, sum := unzip(t, archive), 0
	for unit := range 2 {
		count, err := strconv.Atoi(strings.TrimSpace(counts[fmt.Sprintf("counts/%d.txt", unit)]))
		testkit.Check(t, err)
		sum += count
	}
	if sum != 882_206_716 {
		t.Errorf("it counted %d primes below 20 billion: %q", sum, counts)
	}
}
