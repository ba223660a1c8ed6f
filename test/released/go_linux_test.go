package released

import (
	"fmt"
	"go/types"
	"strings"
	"testing"
)

var publicPackages = []string{"allot/wrapper", "allot/scheduler", "allot/plan", "allot/gpu", "allot/cgroup"}

func TestGoPackagesKeepTheirNames(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"linux", "windows"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			var names []string
			loaded := loadPackages(t, system, publicPackages)
			for _, path := range publicPackages {
				scope := loaded[path].Scope()
				for _, name := range scope.Names() {
					if object := scope.Lookup(name); object.Exported() {
						names = append(names, describeObject(object)...)
					}
				}
			}
			if *rewriteNames && strings.Contains(strings.Join(names, "\n"), "invalid type") {
				t.Fatal("a signature uses a package that signatureLibraries lacks")
			}
			checkNames(t, "go_"+system, names)
		})
	}
}

func describeObject(object types.Object) []string {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, typeText(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + typeText(object.Type())}
	case *types.TypeName:
		return describeType(name, object.Type())
	}
	return []string{name + " " + typeText(object.Type())}
}

// describeType lists what a caller can reach, so a member may move into an embedded type, and the type
// itself behind an alias.
func describeType(name string, typ types.Type) (names []string) {
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		names = append(names, name+" type struct")
		for _, candidate := range fieldNames(underlying) {
			if field, _, _ := types.LookupFieldOrMethod(typ, true, nil, candidate); field != nil {
				names = append(names, fmt.Sprintf("%s.%s field %s", name, candidate, typeText(field.Type())))
			}
		}
	case *types.Interface:
		// One line names them all, since a further method would break the callers' own implementations.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name())
		}
		names = append(names, fmt.Sprintf("%s type interface{%s}", name, strings.Join(methods, ", ")))
	default:
		names = append(names, name+" type "+typeText(underlying))
	}
	for receiver, typ := range map[string]types.Type{"value": typ, "pointer": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(typ).Methods() {
			if method.Obj().Exported() {
				names = append(names, fmt.Sprintf("%s.%s %s method %s", name, method.Obj().Name(), receiver, typeText(method.Type())))
			}
		}
	}
	return names
}

// fieldNames lists a struct's exported fields, with those of the structs that it embeds.
func fieldNames(s *types.Struct) (names []string) {
	for field := range s.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		typ := field.Type()
		if pointer, ok := typ.(*types.Pointer); ok {
			typ = pointer.Elem()
		}
		if inner, ok := typ.Underlying().(*types.Struct); ok && field.Embedded() {
			names = append(names, fieldNames(inner)...)
		}
	}
	return names
}

func typeText(typ types.Type) string {
	return types.TypeString(withoutParameterNames(typ), (*types.Package).Name)
}

// withoutParameterNames drops what no caller depends on.
func withoutParameterNames(typ types.Type) types.Type {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return typ
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(0, nil, "", withoutParameterNames(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
}
