package job

import "slices"

// ExpandButNumbers puts mark in the place of each macro whose value differs between workers, units, grants or cards.
func (t Text) ExpandButNumbers(v *Values, mark string) string {
	return t.expand(func(macro string) string {
		if slices.Contains([]string{"worker", "unit", "units"}, macro) || Text("${"+macro+"}").DependsOnGrant() {
			return mark
		}
		return v.lookup(macro)
	})
}
