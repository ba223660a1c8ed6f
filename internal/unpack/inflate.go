package unpack

import (
	"archive/zip"
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"

	"allot/internal/decompress"
)

// filling is an entry and the file made for it.
type filling struct {
	entry *zip.File
	newFile
}

// fillers inflate entries into their files.
type fillers struct {
	queue   chan filling
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

func startFillers(threads int, progress *phase) *fillers {
	f := &fillers{queue: make(chan filling, 64)}
	for range threads {
		f.running.Go(func() {
			inflater := newInflater(progress)
			for job := range f.queue {
				if f.failure.Load() == nil {
					if err := inflater.read(job.entry, func(content io.Reader) error {
						return job.fill(content, inflater.buffer)
					}); err != nil {
						f.fail(entryError(job.entry.Name, err))
					}
				}
				_ = job.file.Close() // in case fill was not reached
			}
		})
	}
	return f
}

func (f *fillers) submit(job filling) { f.queue <- job }

func (f *fillers) fail(err error) { f.failure.CompareAndSwap(nil, &err) }

func (f *fillers) wait() error {
	close(f.queue)
	f.running.Wait()
	if err := f.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// inflater reads entries one at a time, with buffers that outlive them.
type inflater struct {
	in       *bufio.Reader
	deflate  io.ReadCloser
	buffer   []byte
	progress *phase
}

func newInflater(progress *phase) *inflater {
	in := bufio.NewReaderSize(nil, decompress.BufferSize)
	return &inflater{in, flate.NewReader(in), make([]byte, decompress.BufferSize), progress}
}

func (z *inflater) read(entry *zip.File, use func(content io.Reader) error) error {
	raw, err := entry.OpenRaw()
	if err != nil {
		return damaged(err)
	}
	z.in.Reset(raw)
	stream := z.deflate
	if entry.Method == zip.Deflate {
		err = z.deflate.(flate.Resetter).Reset(z.in, nil)
	} else {
		stream, err = zipMethods[entry.Method](z.in)
	}
	if err != nil {
		return damaged(err)
	}
	defer func() { _ = stream.Close() }()
	return use(&verifier{Reader: stream, entry: entry, progress: z.progress})
}

// verifier holds an entry to the size and checksum in the index.
type verifier struct {
	io.Reader
	entry    *zip.File
	progress *phase
	size     uint64
	sum      uint32
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.Reader.Read(p)
	v.size += uint64(n)
	v.sum = crc32.Update(v.sum, crc32.IEEETable, p[:n])
	v.progress.add(int64(n))
	switch want := v.entry.UncompressedSize64; {
	case v.size > want, err == io.EOF && v.size < want:
		return 0, errors.New("wrong size")
	case err == io.EOF && v.sum != v.entry.CRC32:
		return 0, errors.New("wrong checksum")
	}
	return n, err
}
