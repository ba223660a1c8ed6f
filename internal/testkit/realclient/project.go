package realclient

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"allot/internal/testkit"
)

// Result is a task as the client reported it to the project.
type Result struct {
	Name            string  `xml:"name"`
	ExitStatus      int     `xml:"exit_status"`
	State           int     `xml:"state"`
	CPUSeconds      float64 `xml:"final_cpu_time"`
	ElapsedSeconds  float64 `xml:"final_elapsed_time"`
	FpopsCumulative float64 `xml:"fpops_cumulative"`
	Stderr          string  `xml:"-"`
	Outcome         string  `xml:"stderr_out"` // the client's own words, with Stderr inside them
}

// Succeeded reports whether the task ended well and its outputs were uploaded.
func (r Result) Succeeded() bool {
	const filesUploaded = 5
	return r.ExitStatus == 0 && r.State == filesUploaded
}

// Trickle is a message that a running task sent to the project.
type Trickle struct {
	Task    string `xml:"result_name"`
	Variety string `xml:"variety"`
	Text    string `xml:",innerxml"` // the whole message, as a project's server stores it
}

// Project is a BOINC server with no database: master page, scheduler, downloads and uploads.
type Project struct {
	t   testing.TB
	key signingKey

	mu         sync.Mutex
	unsent     []string // parts of a scheduler reply
	tasks      map[string]sentTask
	downloads  map[string]download // by physical name, as are the next two
	downloaded []string
	uploads    map[string][]byte
	results    map[string]Result
	trickles   []Trickle
}

// sentTask is what the project remembers of a task.
type sentTask struct {
	outputs          map[string]string // logical to physical names
	estimatedSeconds float64
}

func newProject(t testing.TB) *Project {
	key, err := newSigningKey()
	testkit.Check(t, err)
	return &Project{
		t: t, key: key, tasks: map[string]sentTask{},
		downloads: map[string]download{}, uploads: map[string][]byte{}, results: map[string]Result{},
	}
}

// Result returns a task's result, once the client has reported it.
func (p *Project) Result(task string) (Result, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	result, ok := p.results[task]
	return result, ok
}

// Upload returns an output file of a task, once the client has sent it.
func (p *Project) Upload(task, logical string) (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	content, ok := p.uploads[p.tasks[task].outputs[logical]]
	return string(content), ok
}

// Trickles returns the messages of one variety, in the order that they came.
func (p *Project) Trickles(variety string) []Trickle {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.trickles), func(m Trickle) bool { return m.Variety != variety })
}

// queue keeps a task for the client's next request, whether or not that asks for work.
func (p *Project) queue(name string, task sentTask, reply ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks[name] = task
	p.unsent = append(p.unsent, reply...)
}

func (p *Project) estimatedSeconds(task string) float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tasks[task].estimatedSeconds
}

// add queues a task for the app of the client's Setup.
func (p *Project) add(task Task) error {
	var files []string
	workunit := []string{
		field("name", task.Name), field("app_name", AppName), field("version_num", 100),
		field("command_line", task.CommandLine), field("rsc_fpops_est", taskOperations), field("rsc_fpops_bound", 1e15),
		field("rsc_memory_bound", 1e8), field("rsc_disk_bound", 2e9),
	}
	for _, f := range task.Inputs {
		info, err := p.stageInput(physicalName(task.Name, f.Name), f)
		if err != nil {
			return err
		}
		files = append(files, info)
		workunit = append(workunit, fileRef(task.Name, f))
	}
	result := []string{
		field("name", task.Name), field("wu_name", task.Name), field("report_deadline", time.Now().AddDate(0, 0, 14).Unix()),
	}
	outputs := map[string]string{}
	for _, logical := range task.Outputs {
		outputs[logical] = physicalName(task.Name, logical)
		files = append(files, element("file_info", field("name", outputs[logical]),
			flag("generated_locally", true), flag("upload_when_present", true), field("max_nbytes", 1e8),
			field("upload_url", uploadURL)))
		result = append(result, fileRef(task.Name, File{Name: logical}))
	}
	p.queue(task.Name, sentTask{outputs, taskOperations / appFlops},
		append(files, element("workunit", workunit...), element("result", result...))...)
	return nil
}

func (p *Project) handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, answer func(body []byte) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return // the client quit in mid request
			}
			p.mu.Lock()
			reply, err := answer(body)
			p.mu.Unlock()
			if err != nil {
				p.t.Errorf("the project cannot answer %s: %v\n%s", r.URL, err, body)
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = w.Write(reply)
		})
	}
	route("GET /{$}", func([]byte) ([]byte, error) {
		return []byte(field("scheduler", projectURL+"scheduler")), nil
	})
	mux.HandleFunc("GET /download/{name}", p.serveDownload)
	route("POST /scheduler", p.schedule)
	route("POST /file_upload_handler", p.receive)
	return mux
}

func (p *Project) schedule(body []byte) ([]byte, error) {
	var request struct {
		Results  []Result  `xml:"result"`
		Trickles []Trickle `xml:"msg_from_host"`
	}
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	reply := append([]string{field("project_name", "Mock"), flag("message_ack", len(request.Trickles) > 0)}, p.unsent...)
	p.unsent = nil
	p.trickles = append(p.trickles, request.Trickles...)
	for _, result := range request.Results {
		_, rest, _ := bytes.Cut([]byte(result.Outcome), []byte("<stderr_txt>"))
		stderr, _, _ := bytes.Cut(rest, []byte("</stderr_txt>"))
		result.Stderr = string(bytes.TrimSpace(stderr))
		p.results[result.Name] = result
		reply = append(reply, element("result_ack", field("name", result.Name)))
	}
	return []byte(element("scheduler_reply", reply...)), nil
}

// receive answers both a question about a file's size and the upload itself.
func (p *Project) receive(body []byte) ([]byte, error) {
	if header, content, isUpload := bytes.Cut(body, []byte("<data>\n")); isUpload {
		var request struct {
			Name string `xml:"file_upload>file_info>name"`
		}
		if err := decode(slices.Concat(header, []byte("</file_upload></data_server_request>")), &request); err != nil {
			return nil, err
		}
		p.uploads[request.Name] = content
	}
	return []byte(element("data_server_reply", field("status", 0), field("file_size", 0))), nil
}
