package realclient

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"strings"
)

// element writes a tag with its children on lines of their own, as parts of the client read XML
// line by line.
func element(tag string, children ...string) string {
	return "<" + tag + ">\n" + strings.Join(children, "") + "</" + tag + ">\n"
}

func field(tag string, value any) string {
	return unescaped(tag, html.EscapeString(fmt.Sprint(value)))
}

// unescaped writes a value as the server's tools do: they decode what they read, and do not escape it again.
func unescaped(tag, value string) string { return "<" + tag + ">" + value + "</" + tag + ">\n" }

func flag(tag string, set bool) string {
	if !set {
		return ""
	}
	return "<" + tag + "/>\n"
}

// checkStorable refuses XML that would not come back from the server's database as it went in.
// The tools paste it into their SQL.
func checkStorable(what, text string, columnBytes int) error {
	switch {
	case strings.ContainsAny(text, `'\`):
		return fmt.Errorf("a quote or a backslash in %s would break the server's SQL:\n%s", what, text)
	case len(text) >= columnBytes:
		return fmt.Errorf("%s has %d bytes, and the server has room for %d", what, len(text), columnBytes-1)
	}
	return nil
}

// decode is lenient, as the client leaves some text unescaped.
func decode(text []byte, into any) error {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.Strict = false
	return decoder.Decode(into)
}

func decodeStrictly(text string, into any) error { return xml.Unmarshal([]byte(text), into) }

func readXML(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decodeStrictly(string(text), into); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

// setting is true for a tag that is present, unless it holds 0.
type setting bool

func (s *setting) UnmarshalText(text []byte) error {
	*s = string(bytes.TrimSpace(text)) != "0"
	return nil
}

type anyElement struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
}
