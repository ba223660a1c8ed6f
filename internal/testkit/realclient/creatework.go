package realclient

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// textColumnBytes is the server's room for a template, and for a workunit's XML.
const textColumnBytes = 64 << 10

// workDefaults has the options of create_work that the mock accepts. The last three lines are of no concern to a client.
var workDefaults = map[string]string{
	"appname": "", "wu_name": "", "wu_template": "", "result_template": "", "command_line": "", "delay_bound": "604800",
	"rsc_fpops_est": "3.6e12", "rsc_fpops_bound": "8.64e13", "rsc_memory_bound": "5e8", "rsc_disk_bound": "1e9",
	"credit": "", "batch": "", "priority": "",
	"min_quorum": "", "target_nresults": "",
	"max_error_results": "", "max_total_results": "", "max_success_results": "",
}

var outfileMacro = regexp.MustCompile(`<OUTFILE_([^>]*)/>`)

// work is a workunit in the making.
type work struct {
	tree    string
	options map[string]string
	inputs  []string // physical names
}

func parseCreateWork(tree string, args []string) (work, error) {
	w := work{tree: tree, options: maps.Clone(workDefaults)}
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[2:] {
		name := strings.TrimLeft(args[0], "-")
		if _, known := w.options[name]; !known || len(args) < 2 {
			return w, fmt.Errorf("create_work has no option %s, or its value is missing", args[0])
		}
		w.options[name] = args[1]
	}
	w.inputs = args
	if w.options["appname"] == "" || w.options["wu_name"] == "" {
		return w, errors.New("create_work needs --appname, and the mock's also needs --wu_name")
	}
	return w, nil
}

func (w work) resultName() string { return w.options["wu_name"] + "_0" }

func (w work) number(option string) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(w.options[option]), 64)
}

func (w work) template(option, suffix string) (string, error) {
	path := w.options[option]
	if path == "" {
		path = "templates/" + w.options["appname"] + suffix
	}
	text, err := os.ReadFile(filepath.Join(w.tree, path))
	if len(text) >= textColumnBytes {
		return "", fmt.Errorf("%s is too long for the server", path)
	}
	return string(text), err
}

// inputTemplate is templates/APP_in.
type inputTemplate struct {
	Files []struct {
		Sticky setting `xml:"sticky"`
	} `xml:"file_info"`
	Workunit struct {
		Files []struct {
			Logical string  `xml:"open_name"`
			Copy    setting `xml:"copy_file"`
		} `xml:"file_ref"`
		Options []anyElement `xml:",any"`
	} `xml:"workunit"`
}

// workunit stages the inputs and returns their part of a scheduler reply, with the workunit. As in create_work,
// a value in the template replaces that of an option.
func (w work) workunit(p *Project, staged map[string]string) (string, error) {
	text, err := w.template("wu_template", "_in")
	if err != nil {
		return "", err
	}
	var template inputTemplate
	if err := decodeStrictly(text, &template); err != nil {
		return "", fmt.Errorf("cannot read the input template: %w", err)
	}
	refs := template.Workunit.Files
	if len(template.Files) != len(w.inputs) || len(refs) != len(w.inputs) {
		return "", fmt.Errorf("create_work got %d inputs for a template with %d file_info and %d file_ref", len(w.inputs), len(template.Files), len(refs))
	}
	for _, option := range template.Workunit.Options {
		name := option.XMLName.Local
		if _, known := w.options[name]; !known {
			return "", fmt.Errorf("the mock does not know <%s> in an input template", name)
		}
		if name == "command_line" && w.options[name] != "" {
			return "", errors.New("create_work refuses a command line if the template has one too")
		}
		w.options[name] = option.Text
	}

	var infos string
	body := []string{unescaped("name", w.options["wu_name"]), unescaped("app_name", w.options["appname"])}
	for _, name := range []string{"rsc_fpops_est", "rsc_fpops_bound", "rsc_memory_bound", "rsc_disk_bound", "command_line"} {
		body = append(body, unescaped(name, w.options[name]))
	}
	for i, physical := range w.inputs {
		if staged[physical] == "" {
			return "", fmt.Errorf("the input %s was not staged", physical)
		}
		info, err := p.stageInput(physical, File{Path: staged[physical]}, flag("sticky", bool(template.Files[i].Sticky)))
		if err != nil {
			return "", err
		}
		infos += info
		body = append(body, element("file_ref",
			unescaped("file_name", physical), unescaped("open_name", refs[i].Logical), flag("copy_file", bool(refs[i].Copy))))
	}
	text = infos + element("workunit", body...)
	return text, checkStorable("the workunit", text, textColumnBytes)
}

// result returns the result's part of a scheduler reply, and the physical name of each output. The server does not
// parse an output template, and only replaces text in it. So copy_file, optional and max_nbytes reach the client as written.
func (w work) result(v appVersion) (text string, outputs map[string]string, err error) {
	text, templateErr := w.template("result_template", "_out")
	delay, delayErr := w.number("delay_bound")
	if err := errors.Join(templateErr, delayErr); err != nil {
		return "", nil, err
	}
	text = outfileMacro.ReplaceAllString(text, w.resultName()+"_r1_$1")
	text = strings.ReplaceAll(text, "<UPLOAD_URL/>", uploadURL)
	var template struct {
		Files []struct {
			Physical string `xml:"file_name"`
			Logical  string `xml:"open_name"`
		} `xml:"result>file_ref"`
	}
	if err := decodeStrictly(text, &template); err != nil {
		return "", nil, fmt.Errorf("cannot read the output template: %w", err)
	}
	outputs = map[string]string{}
	for _, f := range template.Files {
		outputs[f.Logical] = f.Physical
	}

	text, hasRoot := strings.CutPrefix(text, "<output_template>")
	text, _, _ = strings.Cut(text, "</output_template>")
	const start = "<result>\n"
	if !hasRoot || !strings.Contains(text, start) {
		return "", nil, errors.New("the server needs <output_template> as the first bytes, and a line break after <result>")
	}
	return strings.Replace(text, start, start+unescaped("name", w.resultName())+unescaped("wu_name", w.options["wu_name"])+
		field("report_deadline", time.Now().Unix()+int64(delay))+v.identity(), 1), outputs, nil
}
