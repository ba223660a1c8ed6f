package gpu

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/testkit/seeded"
)

var (
	threeCards = []Card{
		{Name: "A", UUID: "GPU-a", PCIAddress: "0000:01:00.0", TotalMemory: 3, Capability: 601},
		{Name: "B", UUID: "GPU-b", PCIAddress: "0000:02:00.0", TotalMemory: 2},
		{Name: "C", UUID: "GPU-c", PCIAddress: "0000:03:00.0", TotalMemory: 1},
	}
	twoCards = threeCards[:2]
)

func showAllCards(t *testing.T) {
	t.Setenv(visibleDevices, "") // so that it is restored
	os.Unsetenv(visibleDevices)
}

// clientsCards is the request of a client that numbers threeCards in their order, and gives the first card the OpenCL index 7.
func clientsCards(numbers ...int) Request {
	r := Request{Device: -1, OnlyIfGiven: true, FromClient: true, OpenCLDevice: -1, Several: len(numbers) > 1}
	if len(numbers) > 0 {
		r.Device, r.Devices, r.Vendor, r.OpenCLDevice = numbers[0], numbers, "NVIDIA", 7
		r.Address = func(device, _ int) (string, bool) { return fmt.Sprintf("0000:%02x:00.0", device+1), true }
	}
	return r
}

func (r Request) with(change func(*Request)) Request {
	change(&r)
	return r
}

func jobOf(t *testing.T, top, step string) *job.Job {
	t.Helper()
	j, err := job.ParseTOML("job.toml", []byte(top+"\n[[step]]\ncommand = ['a']\n"+step), nil)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// told is what a step's program is told, with the variable in brackets if it is set.
func told(a Assignment, step *job.Step) string {
	var values job.Values
	environment := map[string]string{}
	if inherited, isSet := os.LookupEnv(visibleDevices); isSet {
		environment[visibleDevices] = inherited
	}
	a.For(step).FillIn(&values)
	for _, v := range step.Env {
		environment[v.Name] = v.Value.Expand(&values)
	}
	a.For(step).Fence(environment)
	text := job.Text("${gpu} ${gpus} ${opencl_device} ${gpu_vendor}").Expand(&values)
	if visible, isSet := environment[visibleDevices]; isSet {
		text += " [" + visible + "]"
	}
	if order, isSet := environment[deviceOrder]; isSet {
		text += " " + order
	}
	return text
}

func TestWhatAProgramIsToldOfItsCards(t *testing.T) {
	const needs, own = "gpu_memory = '1B'", "env.CUDA_VISIBLE_DEVICES = "
	second, two, nobody := clientsCards(1), clientsCards(2, 0), Request{Device: -1}
	ofType := func(name string) Request { return second.with(func(r *Request) { r.Vendor = name }) }
	openCLClass := second.with(func(r *Request) { r.PlanClass = "app_opencl_nvidia_1cpu" })
	at := func(address string) func(*Request) {
		return func(r *Request) { r.Address = func(int, int) (string, bool) { return address, address != "" } }
	}
	for name, c := range map[string]struct {
		request           Request
		top, step         string
		xml               bool
		cards             int // of threeCards; 0 means all
		inherited         string
		want, card, words string
		unused            bool
	}{
		"none from the client":   {request: clientsCards(), step: needs, want: "-1 -1 -1  [-1]", unused: true},
		"none, to an OpenCL app": {request: clientsCards(), step: "env.A = '${opencl_device}'", want: "-1 -1 -1  [-1]", unused: true},
		"none, with no fence":    {request: clientsCards(), top: "gpu_fence = false", want: "-1 -1 -1 ", unused: true},
		"none, to a job.xml":     {request: clientsCards(), xml: true, want: "-1 -1 -1 ", unused: true},

		"unasked for":           {request: nobody, want: "0 0 0 nvidia", card: "A", unused: true},
		"needed":                {request: nobody, step: needs, want: "0 0 0 nvidia [GPU-a]", card: "A"},
		"two needed":            {request: nobody, top: "gpus = 2", want: "0 0,1 0 nvidia [GPU-a,GPU-b]", card: "B"},
		"more needed than here": {request: nobody, top: "gpus = 4", want: "0 0,1,2 0 nvidia", card: "C", words: "needs 4 GPUs, and the task has 3"},
		"by the user":           {request: Request{Device: 1}, step: "env.A = '${opencl_device}'", want: "0 0 0 nvidia [GPU-b]", card: "B"},
		"by a batch system":     {request: Request{Device: 0, Granted: "1"}, want: "0 0 0 nvidia [GPU-b]", card: "B"},
		"two by a batch system": {request: Request{Devices: []int{0, 1}, Several: true, Granted: "1,2"}, want: "0 0,1 0 nvidia [GPU-b,GPU-c]", card: "C"},

		"by the user, with no fence":      {request: Request{Device: 1}, top: "gpu_fence = false", want: "1 1 1 nvidia PCI_BUS_ID", card: "B"},
		"by the user, to a job.xml":       {request: Request{Device: 1}, xml: true, want: "1 1 1 nvidia", card: "B"},
		"by the user, in the job's order": {request: Request{Device: 1}, step: "gpu_fence = false\nenv.CUDA_DEVICE_ORDER = 'X'", want: "1 1 1 nvidia X", card: "B"},
		"by a batch system, with none":    {request: Request{Device: 0, Granted: "2"}, top: "gpu_fence = false", want: "0 0 0 nvidia [2] PCI_BUS_ID", card: "C"},
		"in an inherited list, with none": {request: Request{Device: 1}, top: "gpu_fence = false", inherited: "GPU-c,GPU-a", want: "1 1 1 nvidia [GPU-c,GPU-a]", card: "A"},

		"by the client":            {request: second, want: "0 0 0 nvidia [GPU-b]", card: "B", words: "at 0000:02:00.0; the app sees only this card"},
		"at the client's address":  {request: second.with(at("0000:03:00.0")), want: "0 0 0 nvidia [GPU-c]", card: "C"},
		"at an unknown address":    {request: second.with(at("")), want: "1 1 7 nvidia", words: "by its number alone"},
		"to a job.xml":             {request: second, xml: true, want: "1 1 7 nvidia", card: "B"},
		"with no fence":            {request: second, top: "gpu_fence = false", want: "1 1 7 nvidia", card: "B", words: "every card, since the job has gpu_fence = false"},
		"with none in the step":    {request: second, step: "gpu_fence = false", want: "1 1 7 nvidia", card: "B", words: "unless a step sets gpu_fence"},
		"with one in the step":     {request: second, top: "gpu_fence = false", step: "gpu_fence = true", want: "0 0 0 nvidia [GPU-b]", card: "B"},
		"by the client's number":   {request: second, step: "gpu_fence = true\nstdin = '${boinc_gpu}'", want: "1 1 7 nvidia", card: "B"},
		"with that number in logs": {request: second, step: "stdout = '${boinc_gpu}'", want: "0 0 0 nvidia [GPU-b]", card: "B"},
		"passed by --device":       {request: second.with(func(r *Request) { r.KeepNumbers = true }), want: "1 1 7 nvidia", card: "B"},
		"by its OpenCL index":      {request: second, step: "env.A = '${opencl_device}'", want: "1 1 7 nvidia", card: "B"},
		"by an old client":         {request: openCLClass.with(func(r *Request) { r.OpenCLDevice = -1 }), want: "1 1 1 nvidia", card: "B"},
		"in an OpenCL class":       {request: openCLClass, want: "1 1 7 nvidia", card: "B", words: "plan class"},
		"by ${gpu} in that class":  {request: openCLClass, step: "env.A = '${gpu}'", want: "0 0 0 nvidia [GPU-b]", card: "B", words: "lifted for any step"},
		"fenced in that class":     {request: openCLClass, top: "gpu_fence = true", want: "0 0 0 nvidia [GPU-b]", card: "B"},

		"AMD's":     {request: ofType("ATI").with(at("")), inherited: "1", want: "1 1 7 amd [1]"},
		"Intel's":   {request: ofType("intel_gpu").with(at("")), want: "1 1 7 intel"},
		"another's": {request: ofType("Mesa/X.org").with(at("")), want: "1 1 7 Mesa/X.org"},

		"the only card":           {request: clientsCards(0), cards: 1, want: "0 0 7 nvidia", card: "A"},
		"the only card, needed":   {request: nobody, step: needs, cards: 1, want: "0 0 0 nvidia", card: "A"},
		"the only card, misnamed": {request: clientsCards(0), step: own + "'1'", cards: 1, want: "0 0 7 nvidia [0]", card: "A"},
		"the only visible card":   {request: Request{Device: 0}, inherited: "GPU-c", step: own + "'${gpu}'", want: "0 0 0 nvidia [GPU-c]", card: "C"},
		"a part of the only card": {request: Request{Device: 0, Granted: "MIG-x"}, cards: 1, want: "0 0 0 nvidia [MIG-x]"},
		"one of the visible":      {request: Request{Device: 1}, inherited: "GPU-c,GPU-a", want: "0 0 0 nvidia [GPU-a]", card: "A"},

		"the job's choice of another": {request: second, step: own + "'2'", want: "0 0 0 nvidia [GPU-b]", card: "B"},
		"the job's choice of none":    {request: second, step: own + "'-1'", want: "0 0 0 nvidia [-1]", card: "B"},
		"the job's choice among two":  {request: two, step: own + "'1'", want: "0 0,1 0 nvidia [GPU-a]", card: "C"},

		"two":                   {request: two, want: "0 0,1 0 nvidia [GPU-c,GPU-a]", card: "C", words: "GPUs 2, 0, at 0000:03:00.0, 0000:01:00.0"},
		"two, and one too old":  {request: two, step: "gpu_compute_capability = '7.0'", want: "0 0,1 0 nvidia [GPU-c,GPU-a]", card: "A"},
		"two, with no fence":    {request: two, top: "gpu_fence = false", want: "2 2,0 7 nvidia", card: "C"},
		"both of two":           {request: clientsCards(1, 0), cards: 2, want: "1 1,0 7 nvidia", card: "B"},
		"two, and one unknown":  {request: clientsCards(1, 5), want: "1 1,5 7 nvidia", card: "B", words: "no card at PCI address 0000:06:00.0"},
		"two at one address":    {request: two.with(at("0000:01:00.0")), want: "2 2,0 7 nvidia", words: "cannot be told apart"},
		"two, and one is named": {request: second.with(func(r *Request) { r.Several = true }), want: "1 1 7 nvidia", card: "B", words: "has named only GPU 1"},
		"one of two needed":     {request: second, top: "gpus = 2", want: "0 0 0 nvidia [GPU-b]", card: "B", words: "set gpu_usage or ngpus to 2"},
	} {
		t.Run(name, func(t *testing.T) {
			if showAllCards(t); c.inherited != "" {
				t.Setenv(visibleDevices, c.inherited)
			}
			j := jobOf(t, c.top, c.step)
			if c.xml {
				j.Format = job.XML
			}
			a, err := assign(c.request, j, threeCards[:cmp.Or(c.cards, 3)], "")
			got, said := told(a, &j.Steps[0]), a.Reason+strings.Join(a.Warnings, "")
			if err != nil || got != c.want || a.Name != c.card || a.InUse() == c.unused || !strings.Contains(said, c.words) {
				t.Errorf("it is told %q, want %q: %+v, %v", got, c.want, a, err)
			}
		})
	}
}

// Whatever the job says, the numbers in ${gpus} lead CUDA to the cards that the client gave.
func TestTheNumbersThatAProgramIsToldLeadToItsCards(t *testing.T) {
	showAllCards(t)
	settings := rapid.SampledFrom([]string{"", "gpu_fence = true\n", "gpu_fence = false\n"})
	macros := rapid.SampledFrom([]string{"gpu", "gpus", "boinc_gpu", "opencl_device"})
	seeded.Check(t, func(r *rapid.T) {
		cards := threeCards[:rapid.IntRange(1, 3).Draw(r, "cards")]
		given := rapid.SliceOfNDistinct(rapid.IntRange(0, len(cards)-1), 1, len(cards), rapid.ID).Draw(r, "given")
		macro := macros.Draw(r, "macro")
		j := jobOf(t, settings.Draw(r, "top"), settings.Draw(r, "step")+"env.A = '${"+macro+"}'")
		a, err := assign(clientsCards(given...), j, cards, "")
		if err != nil {
			r.Fatal(err)
		}
		words := strings.Fields(told(a, &j.Steps[0]))
		visible := []string{"GPU-a", "GPU-b", "GPU-c"}
		if len(words) == 5 {
			if visible = strings.Split(strings.Trim(words[4], "[]"), ","); len(visible) != len(given) || macro == "boinc_gpu" {
				r.Fatalf("it is told %q", words)
			}
		}
		var reached []int
		for word := range strings.SplitSeq(words[0]+","+words[1], ",") {
			number, _ := strconv.Atoi(word)
			reached = append(reached, slices.IndexFunc(cards, func(c Card) bool { return c.UUID == visible[number] }))
		}
		if !slices.Equal(reached, append(given[:1:1], given...)) || len(a.others) != len(given)-1 {
			r.Fatalf("it is told %q, and reaches %v: %+v", words, reached, a)
		}
	})
}

func TestProgramsAreCheckedOnceAndOnlyIfTheFenceChangesTheNumber(t *testing.T) {
	showAllCards(t)
	for name, c := range map[string]struct {
		request Request
		top     string
		checks  int
	}{
		"the second card":    {clientsCards(1), "", 1},
		"the first card":     {clientsCards(0).with(func(r *Request) { r.OpenCLDevice = 0 }), "", 0},
		"a fence by request": {clientsCards(1), "gpu_fence = true", 0},
		"no card":            {clientsCards(), "", 0},
		"no client":          {Request{Device: 1}, "", 0},
	} {
		woken, proceed := make(chan struct{}), make(chan struct{})
		m, checks := NewMonitor(c.request, twoCards, zerolog.Nop(), func() { close(woken) }), 0
		j := jobOf(t, c.top, "")
		if err := m.Assign(j); err != nil {
			t.Fatal(err)
		}
		slowSearch := func() []int { <-proceed; checks++; return []int{0} }
		if m.CheckPrograms(j, slowSearch); !m.CheckPrograms(j, slowSearch) { // neither call may wait for the search
			close(proceed)
			<-woken
		}
		for range 2 {
			if !m.CheckPrograms(j, slowSearch) {
				t.Errorf("%s: the search does not end", name)
			}
		}
		if a := m.Assignment().For(&j.Steps[0]); checks != c.checks || a.fenced != (checks == 0) || checks > 0 && a.AppNumber != 1 {
			t.Errorf("%s: %d checks leave %+v", name, checks, a)
		}
	}
}

func TestAMissingCardIsAnErrorOnlyIfItWasGivenAndTheDriverWorks(t *testing.T) {
	showAllCards(t)
	if _, err := assign(Request{Device: 2}, &job.Job{}, twoCards, ""); err == nil || !strings.Contains(err.Error(), "no GPU 2") {
		t.Errorf("a third card: %v", err)
	}
	for device, want := range map[int]string{-1: "sees no GPU", 0: "sees no GPU: no driver"} {
		if a, err := assign(Request{Device: device}, &job.Job{}, nil, "no driver"); err != nil || a.Reason != want || a.AppNumber != device {
			t.Errorf("device %d: %+v, %v", device, a, err)
		}
	}
}
