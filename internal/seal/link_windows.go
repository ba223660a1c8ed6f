package seal

import (
	"errors"
	"os"
)

func hardLink(*os.File, string) error { return errors.ErrUnsupported }
