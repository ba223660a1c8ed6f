package released

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"allot/internal/testkit"
)

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %q", err, text)
	}
	return value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	testkit.Check(t, err)
	return string(text)
}

// fieldsOfText lists the path and the kind of each value in a JSON text.
func fieldsOfText(t *testing.T, name, text string) (names []string) {
	t.Helper()
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				visit(path+"."+key, field)
			}
		case []any:
			for _, item := range value {
				visit(path+"[]", item)
			}
		case float64:
			names = append(names, path+" number")
		case string, bool:
			names = append(names, fmt.Sprintf("%s %T", path, value))
		}
	}
	visit(name+" ", decode(t, text))
	return names
}

// fieldsOfType also finds the fields that a real output leaves out when they are empty.
func fieldsOfType[T any](t *testing.T, name string) []string {
	var value T
	fill(reflect.ValueOf(&value).Elem())
	return fieldsOfText(t, name, encode(t, value))
}

// fill gives every part of v a value other than zero.
func fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				fill(value)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case kind == reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		fill(item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("KEY").Convert(v.Type().Key()), item)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("text")
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}
