package job

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot/internal/lazy"
	"allot/internal/tomlfile"
	"allot/internal/typo"
)

var (
	paramPattern = lazy.Regexp(`^[A-Za-z0-9_-]+$`)
	// Decimal only, so that 010 is ten; and a short exponent, so that exact arithmetic stays cheap.
	numberPattern = lazy.Regexp(`^[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?$`)
)

// maxNumberBytes is enough for any float64 without an exponent.
const maxNumberBytes = 400

// ParamVariable names the environment variable that holds a parameter.
func ParamVariable(name string) string {
	return "ALLOT_PARAM_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (r *reader) readParams(table tomlfile.Value) map[string]tomlfile.Value {
	declared := map[string]tomlfile.Value{}
	owners := map[string]string{}
	for _, v := range limited(table) {
		if len(v.Key) > 64 || !paramPattern().MatchString(v.Key) {
			v.Fail("%.70q cannot name a parameter; use up to 64 letters, digits, - and _", v.Key)
		}
		variable := ParamVariable(v.Key)
		if other, taken := owners[variable]; taken {
			v.Fail("parameters %s and %s would both be %s; rename one", other, v.Key, variable)
		}
		owners[variable], declared[v.Key] = v.Key, v

		r.job.Params[v.Key] = formatParam(v.Raw())
		switch raw := v.Raw().(type) {
		case int64, bool:
		case string:
			r.job.Params[v.Key] = r.constant(v, paramScope)
		case float64:
			if math.IsNaN(raw) || math.IsInf(raw, 0) {
				v.Fail("parameter %s is %v; give a finite number", v.Key, raw)
			}
		default:
			v.Fail("parameter %s is not a single value; give a number, true, false or text in quotes", v.Key)
		}
	}
	return declared
}

func formatParam(raw any) string {
	if number, ok := raw.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(raw)
}

func (r *reader) overrideParams(declared map[string]tomlfile.Value, set map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		v, ok := declared[name]
		if !ok {
			return fmt.Errorf("cannot set %s: %s has no such parameter; %s", name, r.job.File, r.adviseOnParam(name))
		}
		text, kind := set[name], ""
		given := parseParam(text)
		_, isBool := given.(bool)
		_, isWhole := given.(int64)
		_, isFloat := given.(float64)
		switch v.Raw().(type) {
		case string:
			given, ok = text, true
		case bool:
			kind, ok = "true or false", isBool
		case int64:
			kind, ok = "a whole number", isWhole
		case float64:
			kind, ok = "a number", isWhole || isFloat
		}
		if !ok {
			return fmt.Errorf("cannot set %s to %.60q: %s:%d makes it %s; give a value like %s",
				name, text, r.job.File, v.Line, kind, r.job.Params[name])
		}
		r.job.Params[name] = formatParam(given)
	}
	return nil
}

func (r *reader) adviseOnParam(name string) string {
	if len(r.job.Params) == 0 {
		return "declare it under [params]"
	}
	return typo.Suggest(name, slices.Sorted(maps.Keys(r.job.Params)))
}

// parseParam returns text as a bool, an int64 or a finite float64 if it is one, and else as it is.
func parseParam(text string) any {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "true" || word == "false" {
		return word == "true"
	}
	if len(word) > maxNumberBytes || !numberPattern().MatchString(word) {
		return text
	}
	word = strings.ReplaceAll(word, "_", "")
	number, err := strconv.ParseFloat(word, 64)
	if err != nil {
		return text
	}
	if exact, ok := new(big.Rat).SetString(word); ok && exact.IsInt() && exact.Num().IsInt64() {
		return exact.Num().Int64() // a seed above 2^53 keeps its digits
	}
	return number
}

// resolve lets "${param:NAME}" stand where a number, size, duration or boolean is wanted.
func (r *reader) resolve(v tomlfile.Value) tomlfile.Value {
	if text, ok := v.Raw().(string); ok && strings.Contains(text, "${") {
		return v.Replace(parseParam(r.constant(v, constantScope)), fmt.Sprintf("%.80s", text))
	}
	return v
}

func (r *reader) flag(v tomlfile.Value) bool              { return r.resolve(v).Bool() }
func (r *reader) opposite(v tomlfile.Value) bool          { return !r.flag(v) }
func (r *reader) capability(v tomlfile.Value) int         { return r.resolve(v).Capability() }
func (r *reader) number(v tomlfile.Value) float64         { return r.resolve(v).Number() }
func (r *reader) size(v tomlfile.Value) uint64            { return r.resolve(v).Size() }
func (r *reader) duration(v tomlfile.Value) time.Duration { return r.resolve(v).Duration() }

// flagOr reads true, false, or one word that stands for more than true.
func (r *reader) flagOr(word string, v tomlfile.Value) (isTrue, isWord bool) {
	v = r.resolve(v)
	switch raw := v.Raw().(type) {
	case nil:
		return false, false
	case bool:
		return raw, false
	case string:
		if strings.EqualFold(strings.TrimSpace(raw), word) {
			return false, true
		}
	}
	v.Fail(`%s does not take this value; give %q in quotes, or true or false without them`, strings.ToLower(v.Key), word)
	return false, false
}

func (r *reader) count(least, most int) func(tomlfile.Value) int {
	return func(v tomlfile.Value) int { return r.resolve(v).Int(least, most) }
}

// period reads a duration for which 0 would mean "all the time".
func (r *reader) period(v tomlfile.Value) time.Duration {
	period := r.duration(v)
	if period == 0 {
		v.Fail(`%s is 0; give a duration such as "1h", or leave the key out`, v.Key)
	}
	return period
}
