package steps

import (
	"slices"

	"github.com/rs/zerolog"

	"allot/cgroup"
)

// lapseLog warns of each limit that Allot cannot enforce, once for each.
type lapseLog struct{ said []cgroup.Gap }

// begin logs what the host does not allow, and how Allot works around that.
func (l *lapseLog) begin(log *zerolog.Logger, methods cgroup.Methods) {
	for _, detour := range methods.Detours {
		log.Info().Msg(detour)
	}
	l.warn(log, slices.Concat(methods.Failures, methods.Denials))
}

func (l *lapseLog) warn(log *zerolog.Logger, lapses []cgroup.Gap) {
	for _, lapse := range lapses {
		if !slices.Contains(l.said, lapse) {
			l.said = append(l.said, lapse)
			log.Warn().Msgf("%s; %s", lapse.What, lapse.Remedy)
		}
	}
}
