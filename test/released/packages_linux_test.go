package released

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// listedPackage is the part of what "go list -json" prints that a type check needs.
type listedPackage struct {
	ImportPath, Dir   string
	GoFiles, CgoFiles []string
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// signatureLibraries are the packages outside Allot that the listed signatures use. Checking all that
// Allot imports would take many seconds, so the types of the others read as "invalid type".
var signatureLibraries = []string{"time"}

// loadPackages checks the declarations of some packages, and of those they import, for one system.
// It reads source, since a first build for another system takes minutes.
func loadPackages(t *testing.T, system string, paths []string) map[string]*types.Package {
	list := exec.Command("go", slices.Concat([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,CgoFiles"}, paths)...)
	cgo := map[string]string{"linux": "1", "windows": "0"}[system] // as the release is built
	list.Dir, list.Env = testkit.Root(), append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED="+cgo)

	positions := token.NewFileSet()
	loaded := map[string]*types.Package{}
	for decoder := json.NewDecoder(strings.NewReader(output(t, list, 0))); decoder.More(); {
		var p listedPackage
		testkit.Check(t, decoder.Decode(&p))
		if !strings.HasPrefix(p.ImportPath, "allot/") && !slices.Contains(signatureLibraries, p.ImportPath) {
			continue
		}
		var files []*ast.File
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			testkit.Check(t, err)
			files = append(files, file)
		}
		config := types.Config{
			IgnoreFuncBodies: true, FakeImportC: true,
			// "go list -deps" gives each package after those that it imports.
			Importer: importerFunc(func(path string) (*types.Package, error) {
				if loaded[path] == nil {
					return nil, errors.New("left out")
				}
				return loaded[path], nil
			}),
			Error: func(error) {}, // go on past the imports that were left out
		}
		loaded[p.ImportPath], _ = config.Check(p.ImportPath, positions, files, nil)
	}
	return loaded
}
