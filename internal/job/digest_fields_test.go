package job

import (
	"reflect"
	"testing"
)

// notHashed gives the reason for each field that the digest leaves out.
var notHashed = map[string]string{
	"Job.File":                     "says where the job was written",
	"Job.Digest":                   "is the result",
	"Job.Warnings":                 "quote line numbers",
	"Job.Steps.Line":               "changes with comments and layout",
	"Job.Unpacks.Line":             "changes with comments and layout",
	"Job.Steps.Workers.InputsLine": "changes with comments and layout",
	"Job.Steps.Workers.MaxFailed":  "may be raised for a task that has failed, which must keep its finished units",
	"Job.Zip.Line":                 "changes with comments and layout",
	"Job.Steps.CommandLine":        "repeats Command",
	"Job.Sandbox":                  "may be widened for a task that has failed on a denial, which must keep its finished steps",
	"Job.GPUs":                     "is a need of the grant, which may differ at each start anyway",
	"Job.GPUFence":                 "may be corrected for a task that has missed its card, which must keep its finished steps",
	"Job.Steps.GPUFence":           "may be corrected likewise",
	"Job.Files":                    "only says what a release ships",
	"Job.Inputs":                   "only says what a workunit brings",
	"Job.Outputs":                  "may be corrected for a task that has failed on them, which must keep its finished steps",
}

// eachValue visits all that v can hold. It fills lists and tables with one item, to reach their fields.
// The visitor gets a function that changes the value; it is restored afterwards.
func eachValue(t *testing.T, path string, v reflect.Value, visit func(path string, change func())) {
	before := reflect.New(v.Type()).Elem()
	before.Set(v)
	defer v.Set(before)
	set := func(value any) { visit(path, func() { v.Set(reflect.ValueOf(value).Convert(v.Type())) }) }
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			eachValue(t, path+"."+field.Name, value, visit)
		}
	case kind == reflect.Pointer:
		if set(reflect.New(v.Type().Elem()).Interface()); notHashed[path] == "" {
			eachValue(t, path, v.Elem(), visit)
		}
	case kind == reflect.Slice:
		if set(reflect.MakeSlice(v.Type(), 1, 1).Interface()); notHashed[path] == "" {
			eachValue(t, path, v.Index(0), visit)
		}
	case kind == reflect.Map:
		set(map[string]string{"name": "value"})
	case kind == reflect.Bool:
		set(true)
	case kind == reflect.String:
		set("text")
	case v.CanInt(), v.CanUint(), v.CanFloat():
		set(1)
	default:
		t.Fatalf("this test cannot change %s, which is a %s", path, kind)
	}
}

func TestEveryFieldIsHashedOrListedAsLeftOut(t *testing.T) {
	j := New("", TOML)
	visited := map[string]bool{}
	pathOfDigest := map[string]string{}
	eachValue(t, "Job", reflect.ValueOf(j).Elem(), func(path string, change func()) {
		visited[path] = true
		before := j.digest()
		change()
		after := j.digest()
		switch reason, leftOut := notHashed[path]; {
		case leftOut && after != before:
			t.Errorf("%s changes the digest, though it %s", path, reason)
		case leftOut:
		case after == before:
			t.Errorf("%s does not change the digest; give it a key in digest.go, or list it in notHashed", path)
		case pathOfDigest[after] != "":
			t.Errorf("%s and %s have the same key in digest.go", pathOfDigest[after], path)
		default:
			pathOfDigest[after] = path
		}
	})
	for path := range notHashed {
		if !visited[path] {
			t.Errorf("notHashed lists %s, which is no field", path)
		}
	}
}
