package image

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func runsOn(p v1.Platform, arch string) bool { return p.OS == "linux" && p.Architecture == arch }

// needsNewerCPU is true for a variant such as amd64/v3, which not every host of that architecture can run.
func needsNewerCPU(image candidate) bool {
	baseline := map[string]string{"amd64": "v1", "arm64": "v8"}[image.platform.Architecture]
	return image.platform.Variant != "" && image.platform.Variant != baseline
}

// choose returns the one image for an architecture.
func choose(images []candidate, arch string) (candidate, error) {
	fitting := slices.DeleteFunc(slices.Clone(images), func(image candidate) bool { return !runsOn(image.platform, arch) })
	if plain := slices.DeleteFunc(slices.Clone(fitting), needsNewerCPU); len(plain) > 0 {
		fitting = plain
	}
	switch len(fitting) {
	case 0:
		platforms := describe(images, func(image candidate) string {
			return cmp.Or(image.platform.OS, "unknown") + "/" + cmp.Or(image.platform.Architecture, "unknown")
		})
		return candidate{}, fmt.Errorf(`the image is for %s, not for linux/%s; build it with "--platform linux/%[2]s", or send it only to hosts of its own platform`, platforms, arch)
	case 1:
		return fitting[0], nil
	}
	names := describe(fitting, func(image candidate) string { return cmp.Or(image.name, "no name") })
	return candidate{}, fmt.Errorf("it holds %d images for linux/%s (%s); save only the one that the job uses", len(fitting), arch, names)
}

// describe lists a few different labels, with nothing in them that could break a line of the log.
func describe(images []candidate, label func(candidate) string) string {
	const most = 6
	var labels []string
	for _, image := range images {
		labels = append(labels, strings.Trim(strconv.Quote(fmt.Sprintf("%.80s", label(image))), `"`))
	}
	slices.Sort(labels)
	if labels = slices.Compact(labels); len(labels) > most {
		labels = append(labels[:most], "...")
	}
	return strings.Join(labels, ", ")
}
