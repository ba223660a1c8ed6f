package image

import (
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// blob is a member of the archive, and the digest that it must have. The archives of "docker save" give none for some.
type blob struct {
	name   string
	digest v1.Hash
}

func blobOf(d v1.Descriptor) blob {
	return blob{path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex), d.Digest}
}

// blobNamed takes the digest from a name such as blobs/sha256/HEX, sha256:HEX or HEX.json. The HEX
// in a layer's name of any other form is an ID, or the digest of something else.
func blobNamed(name string) blob {
	text := memberName(name)
	if rest, found := strings.CutPrefix(text, "blobs/"); found {
		text = strings.Replace(rest, "/", ":", 1)
	} else if rest, found := strings.CutSuffix(text, ".json"); found {
		text = "sha256:" + rest
	}
	digest, _ := v1.NewHash(text)
	return blob{name, digest}
}

// digester checks what is written to it. It accepts anything if no digest is wanted.
type digester struct {
	want v1.Hash
	sum  hash.Hash
}

func newDigester(want v1.Hash) digester {
	sum, _ := v1.Hasher(want.Algorithm) // parsing has refused an unknown algorithm
	return digester{want, sum}
}

func (d digester) Write(data []byte) (int, error) {
	if d.sum == nil {
		return len(data), nil
	}
	return d.sum.Write(data)
}

func (d digester) check(what string) error {
	if d.sum == nil {
		return nil
	}
	if got := (v1.Hash{Algorithm: d.want.Algorithm, Hex: hex.EncodeToString(d.sum.Sum(nil))}); got != d.want {
		return damaged(fmt.Errorf("%s has the wrong digest: %s instead of %s", what, got, d.want))
	}
	return nil
}
