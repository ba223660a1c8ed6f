package boinc

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"allot/internal/size"
	"allot/internal/testkit/fuzzing"
)

func FuzzClientState(f *testing.F) {
	const ours = "<workunit>\n<name>w</name>\n<command_line>--a 1</command_line>\n</workunit>\n" +
		"<result>\n<name>t</name>\n<exit_status>197</exit_status>\n<plan_class>mt</plan_class>\n<wu_name>w</wu_name>\n</result>\n"
	f.Add(ours)
	f.Add("<result><name>t</name><exit_status>1e99<stderr_out><![CDATA[</result><result><name>tt</name>")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Proportionate(t, text, func() {
			if record, found := ClientState(text).Task("t"); found && !strings.Contains(text, "<name>t</name>") {
				t.Fatalf("got %+v for a task that is not there", record)
			}
		})
		if strings.Contains(text, "<name>t</name>") || strings.Contains(text, "<name>w</name>") {
			return
		}
		if record, _ := ClientState(text + ours + text).Task("t"); record != (TaskRecord{"mt", "--a 1", 197}) {
			t.Fatalf("other records changed the task's to %+v", record)
		}
	})
}

func FuzzRecordedGPUs(f *testing.F) {
	f.Add("<ati_opencl><name>a</name><device_num>1</device_num><global_mem_size>1e30</global_mem_size></ati_opencl>")
	f.Add("<other_opencl><name>b</name><vendor>v</vendor><device_num>0</device_num></other_opencl><other_opencl><name>")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Write(t, dir+"/coproc_info.xml", text)
		var cards []RecordedGPU
		fuzzing.Proportionate(t, text, func() { cards = RecordedGPUs(dir) })
		for _, card := range cards {
			if card.Name == "" || card.Device < 0 || card.Memory > size.Max || len(cards) > strings.Count(text, "_opencl>")/2 {
				t.Fatalf("got %+v", cards)
			}
		}
	})
}

func FuzzProgramText(f *testing.F) {
	f.Add("#!/bin/sh\ngrep gpu_device_num init_data.xml\n")
	f.Add(fuzzing.ELF("/lib/ld.so"))
	f.Add("MZ" + strings.Repeat("\x00", 58) + "\x40\x00\x00\x00PE\x00\x00\x64\x86\x01" + strings.Repeat("\x00", 17) + ".rdata" + strings.Repeat("\x00", 34))
	path := f.TempDir() + "/program"
	f.Fuzz(func(t *testing.T, content string) {
		const limit = 100
		fuzzing.Write(t, path, content)
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		text := ProgramText(file, limit)
		if len(text) > limit || strings.HasPrefix(content, "#!") && !bytes.Equal(text, []byte(content[:min(len(content), limit)])) {
			t.Fatalf("got %q", text)
		}
	})
}
