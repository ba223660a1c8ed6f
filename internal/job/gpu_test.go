package job

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestEveryTextButAnOutputStreamCanTellAProgramItsCard(t *testing.T) {
	j, texts := New("", TOML), 0
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[Text]():
			// CommandLine repeats Command, and the sandbox's paths may not hold such a macro.
			leftOut := slices.ContainsFunc([]string{"Stdout", "Stderr", "CommandLine", "Sandbox"}, func(name string) bool { return strings.Contains(path, name) })
			if v.SetString("a${boinc_gpu}"); j.TellsPrograms("gpus", "boinc_gpu") == leftOut {
				t.Errorf("%s counts: %v", path, leftOut)
			}
			v.SetString("$${boinc_gpu}")
			texts++
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				visit(path+"."+field.Name, value)
			}
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			visit(path, v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			visit(path, v.Index(0))
		}
	}
	if visit("Job", reflect.ValueOf(j).Elem()); texts < 20 {
		t.Errorf("found only %d texts", texts)
	}
}

func TestAParameterMayHaveTheNameOfAMacroForCards(t *testing.T) {
	j := mustParseTOML(t, `gpus = "${param:gpus}"
params = { gpus = 2, gpu_vendor = "any", opencl_device = 9 }
[[step]]
command = ["a", "${param:gpus} ${param:gpu_vendor} ${param:opencl_device}"]`, nil)
	if got := j.Steps[0].Command[1].Expand(j.NamesAsWritten()); got != "2 any 9" || j.GPUs != 2 || j.TellsPrograms("gpus", "gpu_vendor", "opencl_device") {
		t.Errorf("got %q from %+v", got, j)
	}
}
