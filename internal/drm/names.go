package drm

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

var makerNames = map[Maker]string{AMD: "AMD", Intel: "Intel"}

// modelName looks a card up in the lists that the host has, since the kernel knows only its ids.
func modelName(root string, maker Maker, model, revision string) string {
	if maker == AMD {
		if name := amdName(root, model, revision); name != "" {
			return name
		}
	}
	return makerNames[maker] + " " + cmp.Or(pciName(root, maker, model), fmt.Sprintf("GPU [0x%s]", model))
}

// amdName reads libdrm's list, from which OpenCL takes the name too. A line is "73BF,	C1,	AMD Radeon RX 6800 XT".
func amdName(root, model, revision string) string {
	for line := range linesOfFirst(root, "opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids") {
		fields := strings.SplitN(line, ",\t", 3)
		if len(fields) == 3 && strings.EqualFold(fields[0], model) && strings.EqualFold(fields[1], revision) {
			return strings.TrimSpace(fields[2])
		}
	}
	return ""
}

// pciName reads the list that lspci uses. Beneath a maker's line, a model's is "	56a5  DG2 [Arc A380]".
func pciName(root string, maker Maker, model string) string {
	ofMaker := false
	for line := range linesOfFirst(root, "usr/share/hwdata/pci.ids", "usr/share/misc/pci.ids", "usr/share/pci.ids") {
		if line != "" && line[0] != '\t' && line[0] != '#' {
			if ofMaker {
				break
			}
			ofMaker = strings.HasPrefix(line, string(maker)+" ")
		}
		if name, found := strings.CutPrefix(line, "\t"+model+" "); ofMaker && found {
			if _, product, has := strings.Cut(name, "["); has { // the chip's code name comes first
				name, _, _ = strings.Cut(product, "]")
			}
			return strings.TrimPrefix(strings.TrimSpace(name), makerNames[maker]+" ")
		}
	}
	return ""
}

// linesOfFirst yields the lines of the first of these files that exists.
func linesOfFirst(root string, paths ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, path := range paths {
			if file, err := os.Open(filepath.Join(root, path)); err == nil {
				for lines := bufio.NewScanner(file); lines.Scan() && yield(lines.Text()); {
				}
				file.Close()
				return
			}
		}
	}
}
