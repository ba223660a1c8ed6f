package archives

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"strings"

	"allot/internal/boinc"
	"allot/internal/proc"
	"allot/internal/unpack"
)

// Unpacking and zipping run in a child copy of Allot, so that the task's limits hold for them and the
// loop always answers the client. The child finds its role in argv[0].
const (
	unpackRole = "allot:unpack"
	zipRole    = "allot:zip"

	exitNoCache = 3
)

// RunHelper does the work of such a child, if args are those of one.
func RunHelper(args []string) (isHelper bool, err error) {
	switch args[0] {
	case unpackRole:
		return true, withRequest(args, unpack.Run)
	case zipRole:
		return true, withRequest(args, func(request unpack.ZipRequest) error {
			request.Skip = boinc.InitialFiles()
			return unpack.Zip(request)
		})
	}
	return false, nil
}

// HelperStatus returns the exit status of a helper that has failed.
func HelperStatus(err error) int {
	if errors.Is(err, unpack.ErrNoCache) {
		return exitNoCache
	}
	return 1
}

// The request travels as gob, since JSON would spoil a path that is not UTF-8.
func helperSpec(role string, request any) proc.Spec {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(request) // cannot fail for a struct of plain fields
	return proc.Self(role, base64.StdEncoding.EncodeToString(data.Bytes()))
}

func withRequest[R any](args []string, work func(R) error) error {
	var request R
	data := base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(args[1:], "")))
	if err := gob.NewDecoder(data).Decode(&request); err != nil {
		return err
	}
	return work(request)
}
