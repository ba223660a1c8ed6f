package release

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/shipment"
	"allot/internal/testkit/seeded"
)

func TestAPhysicalNameIsSafeAndFollowsTheContent(t *testing.T) {
	safe := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{15,80}$`)
	pieces := []string{"a", ".", " ", "$(x)", "é", "-", "_", "/", ".sig", ".signal", ".tar.gz", "&", strings.Repeat("b", 50)}
	seeded.Check(t, func(t *rapid.T) {
		file := shipment.File{Name: strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "name"), "")}
		name := physicalName(file, []byte{1})
		if !safe.MatchString(name) || strings.Contains(name, "..") || strings.Contains(name, ".sig") || strings.HasSuffix(file.Name, ".tar.gz") && !strings.HasSuffix(name, ".tar.gz") {
			t.Fatalf("%q is named %q", file.Name, name)
		}
		others := []string{physicalName(file, []byte{2}), physicalName(shipment.File{Name: "x/" + file.Name}, []byte{1}), physicalName(shipment.File{Name: file.Name, Executable: true}, []byte{1})}
		for _, other := range others {
			if other == name {
				t.Fatalf("%q stands for two files", name)
			}
		}
	})
}

func TestAnAppsNameDoesNotChangeWhatItsClassMeans(t *testing.T) {
	for app, want := range map[string]string{"trainer": "trainer_mt_4cpu", "simulation": "simulATIon_mt_4cpu", "namd_docker": "nAMD_DOCKER_mt_4cpu"} {
		if got := className(app, "mt_4cpu"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
