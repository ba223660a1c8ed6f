package wine

import (
	"os/exec"
	"testing"

	"allot/internal/testkit"
)

func TestATaskWithNoCardSeesNone(t *testing.T) {
	s := newSlot(t)
	s.write("tell.cmd", "@echo [%CUDA_VISIBLE_DEVICES%]\r\n")
	s.write("job.toml", `step = [{ command = ["tell.cmd"], stdout = "told" }]`)
	s.expectExit(s.startTask(""), "0")
	s.expectIn(s.read("told"), "[-1]")
}

func TestAProgramThatReadsItsCardIsNotFenced(t *testing.T) {
	s := newSlot(t)
	const card = "<coproc_cuda><pci_info><bus_id>1</bus_id><device_id>0</device_id><domain_id>0</domain_id></pci_info></coproc_cuda>"
	s.write("../../coproc_info.xml", "<coproc_cuda></coproc_cuda>"+card)
	s.write("reader.c", `#include <stdlib.h>
int main(void) { return getenv("CUDA_VISIBLE_DEVICES") || getenv("<gpu_device_num>"); }`)
	testkit.Check(t, exec.Command("x86_64-w64-mingw32-gcc", "-o", s.path("reader.exe"), s.path("reader.c")).Run())
	s.write("job.toml", `step = [{ command = ["reader.exe"] }]`)
	s.expectExit(s.startTask("", "--device", "1"), "0")
	s.expectIn(s.read("stderr.txt"), "the app sees only this card", "step 1 (reader.exe) may read its card from init_data.xml")
}
