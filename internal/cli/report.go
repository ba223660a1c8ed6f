package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/page"
	"allot/internal/timeline"
)

func init() { commands = append(commands, reportCommand) }

func reportCommand(*app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "report [DIR | allot_report.json]",
		GroupID: forVolunteers,
		Short:   "Draw a task's CPU use, memory and progress as a web page",
		Long: "Draw a running or finished task as one HTML page: what it used and what it was allowed, how it ended,\n" +
			"and the app_config.xml that suits it. DIR is the folder in which the task ran; the default is this one.\n" +
			"If only the task's allot_report.json is left, the page has the figures and no charts.",
		Example: "  allot report\n  allot report /var/lib/boinc-client/slots/0 -o task.html",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			record, lost, err := timeline.Find(append(args, ".")[0])
			if err != nil {
				return err
			}
			if lost != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "allot: warning: the page has no charts:", lost)
			}
			html, err := page.Render(record, false)
			if err != nil {
				return fmt.Errorf("cannot draw the page: %w", err)
			}
			if output != "-" {
				if err := writePage(output, html); err != nil {
					return fmt.Errorf("cannot write %s: %w; name another file with -o", output, err)
				}
				path, _ := filepath.Abs(output)
				html = fmt.Appendln(nil, path)
			}
			_, err = cmd.OutOrStdout().Write(html)
			return err
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", page.File, "write the page to `FILE`; - is standard output")
	return cmd
}

func writePage(path string, html []byte) error {
	if strings.EqualFold(filepath.Ext(path), ".json") { // -o was put before the input
		return errors.New("a page would replace that JSON")
	}
	return errors.Unwrap(os.WriteFile(path, html, 0o666))
}
