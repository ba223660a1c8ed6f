package slotnames

import (
	"slices"
	"strconv"
	"testing"
)

// A fresh start spares the inputs in this list, so a damaged list must never pass for a whole one.
func FuzzListing(f *testing.F) {
	f.Add("input \"a\" 5 7\noutput \"b\"\nended\ninput `", "a \"b\"\n\xff", uint(30))
	f.Fuzz(func(t *testing.T, lines, name string, damageAt uint) {
		body := []byte(listingHeader + "\n" + lines + "\ninput " + strconv.Quote(name) + "\n")
		data := append(body, checksumLine(body)...)
		if l, whole := parseListing(data); !whole || !slices.Contains(l.Inputs, name) {
			t.Fatalf("got %+v, %v", l, whole)
		}
		at := damageAt % uint(len(data))
		data[at]++
		for _, damaged := range [][]byte{data, data[:at]} {
			if _, whole := parseListing(damaged); whole {
				t.Fatalf("%q passes for whole", damaged)
			}
		}
	})
}
