package decompress

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// Damaged explains an error from reading a file, which the message calls what. A fault of the disk explains itself.
func Damaged(err error, what, remedy string) error {
	var disk *fs.PathError
	switch {
	case err == nil || errors.As(err, &disk):
		return err
	case errors.Is(err, xz.ErrMemlimit), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("decompressing it needs more than %s of memory; compress it with a smaller window or dictionary", humanize.IBytes(MaxWindow))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it ends too soon")
	}
	return fmt.Errorf("%s is damaged (%w); %s", what, err, remedy)
}
