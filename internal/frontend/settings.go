package frontend

import (
	"time"

	"github.com/rs/zerolog"

	"allot/internal/notice"
	"allot/internal/settings"
	"allot/internal/terms"
)

// A running task reads allot.toml this often, since the client does not know the file.
const settingsEvery = time.Minute

// volunteerFile is allot.toml as it holds for this run.
type volunteerFile struct {
	settings.Settings
	dataDir   string // as at the start, since a step can rewrite init_data.xml
	mistake   error  // at the start
	readAt    time.Time
	complaint string // the last that was logged
}

func readVolunteerFile(dataDir string) volunteerFile {
	f := volunteerFile{dataDir: dataDir, readAt: time.Now()}
	if dataDir != "" {
		f.Settings, f.mistake = settings.Load(dataDir)
	}
	return f
}

func (f *volunteerFile) isDue() bool { return time.Since(f.readAt) >= settingsEvery }

// reread takes a new temperature limit. A mistake must not end running work, so the old limit then stands.
func (f *volunteerFile) reread(log zerolog.Logger) (changed bool) {
	now, complaint := readVolunteerFile(f.dataDir), ""
	switch f.readAt = now.readAt; {
	case now.mistake != nil && f.mistake != nil: // the task waits for it already
		return false
	case now.mistake != nil:
		complaint, now.MaxTemperature = now.mistake.Error()+" (this run keeps the settings that it had)", f.MaxTemperature
	case now.Sandbox != f.Sandbox:
		complaint = "the change of " + settings.SandboxKey + " in " + settings.FileName + " takes effect when the task next starts"
	}
	if complaint != "" && complaint != f.complaint {
		log.Warn().Msg(complaint)
	}
	changed = now.MaxTemperature != f.MaxTemperature
	f.MaxTemperature, f.complaint = now.MaxTemperature, complaint
	return changed
}

func (f *volunteerFile) ignored() string {
	if f.Ignored == nil {
		return ""
	}
	return notice.FromError(f.Ignored)
}

// Mistake returns what the volunteer must correct before the task can run, or nil.
func (o *Order) Mistake() *notice.Mistake {
	if o.options.Mistake == nil && o.file.mistake != nil {
		return notice.InSettings(settings.Path(o.file.dataDir), o.file.mistake)
	}
	return o.options.Mistake
}

// temperatureLimit lets a project's flag lower the volunteer's limit, and only the volunteer's own flag raise it.
func (o *Order) temperatureLimit() terms.TemperatureLimit {
	const flag = "max-temperature"
	byFlag, byFile := o.options.MaxTemperature, o.file.MaxTemperature
	if byFile > 0 && (byFlag == 0 || (byFile <= byFlag && !o.options.Volunteer.IsCertain(flag))) {
		return terms.TemperatureLimit{Celsius: byFile, Setting: settings.TemperatureKey + " in " + settings.FileName, FromFile: true}
	}
	return terms.TemperatureLimit{Celsius: byFlag, Setting: o.wording().Flag(flag)}
}

// sandbox says whether the user asks for the sandbox, and by which setting. Only their own flag can exempt an app from the file.
func (o *Order) sandbox() (on, fromFile bool, setting string) {
	const flag = "sandbox"
	if o.file.Sandbox && !o.options.Volunteer.IsCertain(flag) {
		return true, true, settings.SandboxKey + " in " + settings.FileName
	}
	return o.options.Sandbox, false, o.wording().Flag(flag)
}
