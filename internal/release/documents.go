package release

import (
	"encoding/xml"
	"fmt"
	"strings"

	"allot/internal/boinc"
	"allot/internal/shipment"
)

// document writes XML as BOINC's tools need it: each tag on a line of its own, and a flag as <flag/>.
type document struct {
	strings.Builder
	depth int
}

func (d *document) line(text string) { d.WriteString(strings.Repeat("  ", d.depth) + text + "\n") }

func (d *document) element(tag string, children func()) {
	d.line("<" + tag + ">")
	d.depth++
	children()
	d.depth--
	d.line("</" + tag + ">")
}

func (d *document) value(tag string, value any) {
	var text strings.Builder
	_ = xml.EscapeText(&text, fmt.Append(nil, value)) // a strings.Builder takes everything
	d.line("<" + tag + ">" + text.String() + "</" + tag + ">")
}

func (d *document) flag(tag string, set bool) {
	if set {
		d.line("<" + tag + "/>")
	}
}

// versionXML describes an app version. The first file is Allot.
func versionXML(v Version) string {
	var d document
	d.element("version", func() {
		for i, file := range v.Files {
			d.element("file", func() {
				d.value("physical_name", file.PhysicalName)
				d.flag("main_program", i == 0)
				if file.Name != "" {
					d.value("logical_name", file.Name)
				}
				d.flag("copy_file", file.Copy)
			})
		}
		d.value("api_version", boinc.APIVersionFor(v.gpus))
		// Without this the client gives Allot itself the idle priority, at which a busy host would delay its answers.
		d.flag("is_wrapper", true)
		for _, flag := range v.flags {
			d.flag(flag, true)
		}
	})
	return d.String()
}

// inputTemplate has no <command_line>, which would make create_work fail, and no bounds, which would override its flags.
func inputTemplate(inputs []shipment.File) string {
	var d document
	d.element("input_template", func() {
		for number := range inputs {
			d.element("file_info", func() { d.value("number", number) })
		}
		d.element("workunit", func() {
			for number, input := range inputs {
				d.element("file_ref", func() {
					d.value("file_number", number)
					d.value("open_name", input.Name)
					d.flag("copy_file", input.Copy)
				})
			}
		})
	})
	return d.String()
}

func outputTemplate(outputs []shipment.Output) string {
	var d document
	d.element("output_template", func() {
		for number, output := range outputs {
			d.element("file_info", func() {
				d.line(fmt.Sprintf("<name><OUTFILE_%d/></name>", number))
				d.flag("generated_locally", true)
				d.flag("upload_when_present", true)
				d.value("max_nbytes", output.Limit())
				d.line("<url><UPLOAD_URL/></url>")
			})
		}
		d.element("result", func() {
			for number, output := range outputs {
				d.element("file_ref", func() {
					d.line(fmt.Sprintf("<file_name><OUTFILE_%d/></file_name>", number))
					d.value("open_name", output.Name)
					d.flag("copy_file", output.Copy)
					d.flag("optional", output.Optional)
				})
			}
		})
	})
	return d.String()
}
