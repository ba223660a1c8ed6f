package boinc

import (
	"strings"
	"testing"
)

const clientState = `<client_state>
<workunit>
    <name>a</name>
    <command_line>
--seed 1 --if a<b&c
    </command_line>
</workunit>
<result>
    <name>a_10</name>
    <exit_status>0</exit_status>
    <wu_name>a</wu_name>
</result>
<result>
    <name>a_1</name>
    <exit_status>197</exit_status>
    <plan_class>mt</plan_class>
<stderr_out>
<![CDATA[
<message>
exceeded elapsed time limit</message>
<stderr_txt>
<exit_status>1</exit_status> <wu_name>other
]]>
</stderr_out>
    <ready_to_report/>
    <wu_name>a</wu_name>
</result>
</client_state>
`

func TestATaskIsFoundInTheClientsState(t *testing.T) {
	const commandLine = "--seed 1 --if a<b&c"
	for _, text := range []string{clientState, strings.ReplaceAll(clientState, "\n", "\r\n")} {
		for name, want := range map[string]TaskRecord{"a_1": {"mt", commandLine, 197}, "a_10": {"", commandLine, 0}, "a": {}, "": {}} {
			if got, found := ClientState(text).Task(name); got != want || found != (want != TaskRecord{}) {
				t.Errorf("%q: got %+v, %t", name, got, found)
			}
		}
	}
	for length := range len(clientState) {
		if got, _ := ClientState(clientState[:length]).Task("a_1"); got.ExitStatus != 0 && got.ExitStatus != 197 {
			t.Errorf("a state that is cut at %d gives %+v", length, got)
		}
	}
}

func TestEveryAbortHasACause(t *testing.T) {
	for status, want := range map[int]string{197: "time limit", 203: "you aborted it", 209: "deadline", -161: "-161"} {
		if got := (TaskRecord{ExitStatus: status}).AbortCause(); !strings.Contains(got, want) {
			t.Errorf("%d: got %q", status, got)
		}
	}
}
