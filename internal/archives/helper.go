package archives

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"allot/internal/conda"
	"allot/internal/diskfull"
	"allot/internal/proc"
	"allot/internal/slotnames"
	"allot/internal/unpack"
)

// Unpacking, activating and zipping run in a child copy of Allot, so that the task's limits hold for them and the
// loop always answers the client. The child finds its role in argv[0].
const (
	unpackRole   = "allot:unpack"
	zipRole      = "allot:zip"
	activateRole = "allot:activate"

	exitNoCache   = 3
	exitCacheFull = 4 // and the slot is on another disk
)

// RunHelper does the work of such a child, if args are those of one.
func RunHelper(args []string) (isHelper bool, err error) {
	switch args[0] {
	case unpackRole:
		return true, withRequest(args, unpack.Run)
	case activateRole:
		return true, withRequest(args, conda.Activate)
	case zipRole:
		return true, withRequest(args, func(request unpack.ZipRequest) error {
			listing, err := slotnames.ReadListing()
			if _, missing := os.Stat(request.Archive); err != nil && missing != nil {
				return err
			}
			request.Skip, request.Stamps = listing.Inputs, listing.Stamps
			return unpack.Zip(request)
		})
	}
	return false, nil
}

// HelperStatus returns the exit status of a helper that has failed.
func HelperStatus(err error) int {
	switch {
	case !errors.Is(err, unpack.ErrNoCache):
		return 1
	case diskfull.Caused(err):
		return exitCacheFull
	}
	return exitNoCache
}

// The request travels as gob, since JSON would spoil a path that is not UTF-8. It is compressed and cut
// into pieces, since Windows takes 32 KiB in a command line and Linux 128 KiB in one argument.
func helperSpec(role string, request any) proc.Spec {
	var data, packed bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(request)                    // cannot fail for a struct of plain fields
	_ = flate.StatelessDeflate(&packed, data.Bytes(), true, nil) // nor can writing to a buffer
	var pieces []string
	for piece := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), 64<<10) {
		pieces = append(pieces, string(piece))
	}
	return proc.Self(role, pieces...)
}

func withRequest[R any](args []string, work func(R) error) error {
	var request R
	data := base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(args[1:], "")))
	if err := gob.NewDecoder(flate.NewReader(data)).Decode(&request); err != nil {
		return err
	}
	return work(request)
}
