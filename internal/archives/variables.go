package archives

import (
	"os"
	"slices"
	"strings"

	"allot/internal/launch"
	"allot/internal/lazy"
)

// variableUse matches $NAME, ${NAME} and %NAME% in the text of a script.
var variableUse = lazy.Regexp(`\$\{?([A-Za-z_]\w*)|%([A-Za-z_]\w*)%`)

// setupVariables returns, as NAME=VALUE, the variables on which the result of a set-up command depends:
// those of the job, and those of the host that the command names. The host's other variables are left
// out, since some differ with each run and no task would ever hit the cache.
func setupVariables(s launch.Setting, setup []string) (variables []string) {
	listed := []string{"PWD", "OLDPWD"} // the command's shell sets these itself
	for _, variable := range s.SetupVariables() {
		variables, listed = append(variables, variable.Name+"="+string(variable.Value)), append(listed, variable.Name)
	}
	fence := map[string]string{}
	s.Card.Fence(fence)
	for _, word := range setup {
		for _, use := range variableUse().FindAllStringSubmatch(word, -1) {
			name := use[1] + use[2]
			value, set := fence[name]
			if !set {
				value, set = os.LookupEnv(name)
			}
			if set && !slices.Contains(listed, name) {
				variables, listed = append(variables, name+"="+value), append(listed, name)
			}
		}
	}
	return variables
}

// searchPath returns the PATH that a set-up command with these variables gets.
func searchPath(variables []string) string {
	for _, variable := range slices.Backward(variables) {
		if name, value, _ := strings.Cut(variable, "="); strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return os.Getenv("PATH")
}
