package realclient

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// keyBits is the only size that the client reads.
const keyBits = 1024

// signingKey is a project's key for app files. The client runs no file that lacks its signature.
type signingKey struct{ private *rsa.PrivateKey }

func newSigningKey() (signingKey, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	return signingKey{private}, err
}

// public is the key as the client reads it: its size, and then the modulus and the exponent at equal widths.
func (k signingKey) public() string {
	modulus := k.private.N.FillBytes(make([]byte, keyBits/8))
	exponent := big.NewInt(int64(k.private.E)).FillBytes(make([]byte, keyBits/8))
	return fmt.Sprintln(keyBits) + hexLines(slices.Concat(modulus, exponent))
}

// sign takes a file's MD5 sum in hex digits. BOINC signs that text itself, and not a hash of it.
func (k signingKey) sign(md5Sum string) (string, error) {
	signature, err := rsa.SignPKCS1v15(nil, k.private, crypto.Hash(0), []byte(md5Sum))
	return hexLines(signature), err
}

func hexLines(data []byte) string {
	var text strings.Builder
	for line := range slices.Chunk(data, 32) {
		text.WriteString(hex.EncodeToString(line) + "\n")
	}
	return text.String() + ".\n"
}
