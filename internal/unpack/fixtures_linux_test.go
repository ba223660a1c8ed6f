package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"allot/internal/testkit"
)

var packedAt = time.Date(2021, 3, 4, 5, 6, 8, 0, time.UTC)

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t fataler, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that says %q", err, part)
		}
	}
}

func wantContent(t fataler, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s holds %.80q (%v), want %.80q", path, got, err, want)
	}
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	testkit.Heavy(t, "it needs archivers")
	for _, program := range programs {
		_, err := exec.LookPath(program)
		testkit.Need(t, err == nil, "install "+program)
	}
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// member is one entry of a test archive. body is a link's target.
type member struct {
	kind       byte
	name, body string
	mode       fs.FileMode
}

func file(name, body string) member       { return member{tar.TypeReg, name, body, 0o644} }
func script(name, body string) member     { return member{tar.TypeReg, name, "#!/bin/sh\n" + body, 0o755} }
func folder(name string) member           { return member{tar.TypeDir, name + "/", "", 0o755} }
func symlink(name, target string) member  { return member{tar.TypeSymlink, name, target, 0o777} }
func hardLink(name, target string) member { return member{tar.TypeLink, name, target, 0o644} }

var writableFormats = []string{"zip", "tar", "tar.gz", "tar.xz", "tar.zst"}

func pack(t fataler, format string, members ...member) []byte {
	t.Helper()
	var out bytes.Buffer
	if format == "zip" {
		archive := zip.NewWriter(&out)
		for _, m := range members {
			header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: packedAt}
			header.SetMode(m.mode | map[byte]fs.FileMode{tar.TypeDir: fs.ModeDir, tar.TypeSymlink: fs.ModeSymlink}[m.kind])
			w, err := archive.CreateHeader(header)
			check(t, err)
			_, err = io.WriteString(w, m.body)
			check(t, err)
		}
		check(t, archive.Close())
		return out.Bytes()
	}
	archive := tar.NewWriter(&out)
	for _, m := range members {
		header := &tar.Header{Typeflag: m.kind, Name: m.name, Mode: int64(m.mode), ModTime: packedAt}
		if m.kind == tar.TypeReg {
			header.Size = int64(len(m.body))
		} else {
			header.Linkname, m.body = m.body, ""
		}
		check(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, m.body)
		check(t, err)
	}
	check(t, archive.Close())
	return compress(t, format, out.Bytes())
}

func compress(t fataler, format string, data []byte) []byte {
	t.Helper()
	var (
		out bytes.Buffer
		w   io.WriteCloser
		err error
	)
	switch format {
	case "tar":
		return data
	case "tar.gz":
		w = gzip.NewWriter(&out)
	case "tar.xz":
		w, err = xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&out)
	case "tar.zst":
		w, err = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	}
	check(t, err)
	_, err = w.Write(data)
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

// request saves an archive in dir, under a name that does not tell its format.
func request(t fataler, dir string, archive []byte) Request {
	t.Helper()
	req := Request{Archive: filepath.Join(dir, "input"), Name: "env", Into: filepath.Join(dir, "out"), Threads: 2}
	check(t, os.WriteFile(req.Archive, archive, 0o644))
	return req
}

// extractOnly leaves out the flush, which would dominate a test of many cases.
func extractOnly(req Request, entries int) error {
	if err := os.MkdirAll(req.Into, 0o777); err != nil {
		return err
	}
	out, err := openTree(req.Into, &flusher{}, nil, &remarks{})
	if err != nil {
		return err
	}
	defer out.close()
	unpack := extract
	if req.Image {
		unpack = extractImage
	}
	return unpack(req.Archive, out, req.Threads, limits{bytes: req.MaxBytes, entries: entries}, (&meter{}).phase(0, 1))
}

// snapshot describes everything beneath dir.
func snapshot(t fataler, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name := path[len(dir)+1:]
		switch {
		case info.IsDir():
			found[name] = info.Mode().String()
		case info.Mode().IsRegular():
			content, err := os.ReadFile(path)
			found[name] = fmt.Sprint(info.Mode(), " ", info.ModTime().Unix(), " ", string(content))
			return err
		default:
			found[name], err = os.Readlink(path)
		}
		return err
	}))
	return found
}
