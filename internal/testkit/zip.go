package testkit

import (
	"archive/zip"
	"io"
	"strings"
	"testing"
)

// Zip returns an archive of files with these texts, all of them executable.
func Zip(t testing.TB, files map[string]string) string {
	t.Helper()
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for path, text := range files {
		header := &zip.FileHeader{Name: path, Method: zip.Deflate}
		header.SetMode(0o755)
		file, err := archive.CreateHeader(header)
		Check(t, err)
		_, err = io.WriteString(file, text)
		Check(t, err)
	}
	Check(t, archive.Close())
	return data.String()
}
