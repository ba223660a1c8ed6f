package unpack

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/flate"
	"github.com/natefinch/atomic"

	"allot/internal/atomicfile"
	"allot/internal/decompress"
	"allot/internal/slotnames"
)

// The draft is in the slot, so the client cleans up after a killed task.
const zipDraft = "allot_output.zip"

// ZipRequest describes the archive of a task's outputs.
type ZipRequest struct {
	Archive      string                     // a resolved path
	Patterns     []string                   // unanchored ECMAScript expressions for names in the current folder
	Skip         []string                   // the inputs: names in the current folder to leave out
	Stamps       map[string]slotnames.Stamp // of those inputs; one that has changed is an output after all
	StockRules   bool                       // for a job.xml: a changed input is left out too
	Names        slotnames.Task
	ProgressFile string // gets "done/total"; may be empty
}

// Zip collects matching names of the current folder into an archive, which
// appears whole or not at all. If it exists already, nothing is done.
func Zip(req ZipRequest) error {
	progress := startMeter(req.ProgressFile)
	defer progress.stop()
	if _, err := os.Stat(req.Archive); err != nil {
		if err := req.write(progress.phase(0, 1-flushShare)); err != nil {
			return explain("zip the outputs into", req.Archive, err)
		}
	} else {
		fmt.Fprintf(os.Stderr, "allot: %.200q exists already, so nothing is zipped\n", req.Archive)
	}
	progress.Advance(1)
	return nil
}

func (req ZipRequest) write(progress *phase) error {
	finder := newOutputFinder(req)
	if err := finder.find(); err != nil {
		return err
	}
	finder.remarks.print(filepath.Base(req.Archive))
	outputs := finder.outputs
	if len(outputs) == 0 {
		return fmt.Errorf("no new file matches %q; check the patterns, and that the program wrote its output", req.Patterns)
	}
	for _, output := range outputs {
		progress.total += output.info.Size()
	}
	draft, err := os.Create(zipDraft)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(zipDraft) }()
	if err := errors.Join(writeZip(draft, outputs, progress), draft.Close()); err != nil {
		return err
	}
	return publish(zipDraft, req.Archive)
}

func writeZip(file *os.File, outputs []output, progress *phase) error {
	buffered := bufio.NewWriterSize(file, decompress.BufferSize)
	archive := zip.NewWriter(buffered)
	deflate, err := flate.NewWriter(nil, flate.DefaultCompression)
	if err != nil {
		return err
	}
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		deflate.Reset(w)
		return deflate, nil
	})
	for _, output := range outputs {
		if err := addOutput(archive, output, progress); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}

func addOutput(archive *zip.Writer, output output, progress *phase) error {
	header, err := zip.FileInfoHeader(output.info)
	if err != nil {
		return err
	}
	header.Name, header.Method = filepath.ToSlash(output.path), zip.Deflate
	if output.info.IsDir() {
		header.Name += "/"
	}
	entry, err := archive.CreateHeader(header)
	if err != nil || output.info.IsDir() {
		return err
	}
	file, err := os.Open(output.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(io.MultiWriter(entry, progress), file)
	return err
}

// publish gives the draft its name, and gets that onto the disk.
func publish(draft, archive string) error {
	flush, err := startFlushing(filepath.Dir(archive))
	if err != nil {
		return err
	}
	defer flush.close()
	if atomicfile.Rename(draft, archive) != nil { // slots may have a disk of their own
		content, err := os.Open(draft)
		if err != nil {
			return err
		}
		defer func() { _ = content.Close() }()
		if err := atomic.WriteFile(archive, content); err != nil {
			return err
		}
		if err := os.Chmod(archive, 0o666&^umask()|0o600); err != nil {
			return err
		}
	}
	return flush.finish()
}
