package fspath

import (
	"os"
	"slices"
	"testing"
)

func TestANameThatOnlyBeginsLikeAFolderIsNotInIt(t *testing.T) {
	for path, want := range map[string]string{"/a/slot": ".", "/a/slot/x/y": "x/y", "/a/slot/..x": "..x", "/a/slots": "", "/a": ""} {
		name, inside := NameIn("/a/slot", path)
		if inside != (want != "") || (inside && name != want) || Within("/a/slot", path) != inside {
			t.Errorf("%s: %q, inside: %v, within: %v", path, name, inside, Within("/a/slot", path))
		}
	}
}

func TestALinkThatLeadsNowhereExistsAndIsTraced(t *testing.T) {
	root := t.TempDir()
	for link, target := range map[string]string{"/first": "/second", "/second": "missing/../gone"} {
		if err := os.Symlink(target, root+link); err != nil {
			t.Fatal(err)
		}
	}
	if !Exists(root+"/second") || Exists(root+"/gone") {
		t.Error("Exists must see the link, and not its target")
	}
	real, links := TraceIn(root, "/first/file")
	if real != "/gone/file" || !slices.Equal(links, []Link{{"/first", "/second"}, {"/second", "missing/../gone"}}) {
		t.Errorf("it leads to %s by %v", real, links)
	}
}
