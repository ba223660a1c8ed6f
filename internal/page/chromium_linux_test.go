package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// browser drives one tab of a headless Chromium through its DevTools pipe.
type browser struct {
	t        *testing.T
	to, from *os.File
	reader   *bufio.Reader
	session  string
	calls    int

	requests []string // since the last open
	loaded   []string // the loader of each page that has loaded
}

type object = map[string]any

func startBrowser(t *testing.T) *browser {
	testkit.Heavy(t, "it needs Chromium")
	program, err := exec.LookPath("chromium")
	testkit.Need(t, err == nil, "install Debian's chromium")
	commands, to, err := os.Pipe()
	testkit.Check(t, err)
	from, answers, err := os.Pipe()
	testkit.Check(t, err)

	home := t.TempDir()
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--user-data-dir="+home)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home), []*os.File{commands, answers}
	// It has no network, and as the first process of its namespace it takes all its children along.
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID}
	if uid, gid := os.Getuid(), os.Getgid(); uid == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it refuses to start as root otherwise
	} else {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	testkit.Need(t, cmd.Start() == nil, "allow network namespaces, or run as root")
	_, _ = commands.Close(), answers.Close()
	t.Cleanup(func() {
		_ = testkit.SignalChild(cmd.Process, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), to.Close(), from.Close()
	})

	b := &browser{t: t, to: to, from: from, reader: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Page.enable", nil, nil)
	b.call("Page.setLifecycleEventsEnabled", object{"enabled": true}, nil)
	b.call("Network.enable", nil, nil)
	return b
}

type message struct {
	ID     int
	Method string
	Params struct {
		Request        struct{ URL string }
		Name, LoaderID string
	}
	Result, Error json.RawMessage
}

func (b *browser) receive() (m message) {
	b.t.Helper()
	testkit.Check(b.t, b.from.SetReadDeadline(time.Now().Add(3*testkit.Patience)))
	data, err := b.reader.ReadBytes(0)
	testkit.Check(b.t, err)
	testkit.Check(b.t, json.Unmarshal(data[:len(data)-1], &m))
	if m.Method == "Network.requestWillBeSent" {
		b.requests = append(b.requests, m.Params.Request.URL)
	}
	if m.Method == "Page.lifecycleEvent" && m.Params.Name == "load" {
		b.loaded = append(b.loaded, m.Params.LoaderID)
	}
	return m
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.calls++
	request := object{"id": b.calls, "method": method}
	if params != nil {
		request["params"] = params
	}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, err := json.Marshal(request)
	testkit.Check(b.t, err)
	_, err = b.to.Write(append(data, 0))
	testkit.Check(b.t, err)
	m := b.receive()
	for m.ID != b.calls {
		m = b.receive()
	}
	if m.Error != nil {
		b.t.Fatalf("%s failed: %s", method, m.Error)
	}
	if result != nil {
		testkit.Check(b.t, json.Unmarshal(m.Result, result))
	}
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.requests = nil
	var navigation struct{ LoaderID string }
	b.call("Page.navigate", object{"url": address}, &navigation)
	for !slices.Contains(b.loaded, navigation.LoaderID) { // until then, a script may lose its page as it runs
		b.receive()
	}
	if shown := evaluate[string](b, "location.href"); shown != address {
		b.t.Fatalf("Chromium shows %s, and not %s", shown, address)
	}
}

func (b *browser) emulate(width int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": width < 500}, nil)
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	media := fmt.Sprintf("(width: %dpx) and (prefers-color-scheme: %s)", width, scheme)
	testkit.WaitFor(b.t, "the page to have "+media, func() bool { return evaluate[bool](b, fmt.Sprintf("matchMedia(%q).matches", media)) })
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	if b.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true}, &reply); reply.ExceptionDetails != nil {
		b.t.Fatalf("%s threw %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *browser) screenshot(path string) {
	b.t.Helper()
	clip := evaluate[object](b, `({x: 0, y: 0, scale: 1, width: innerWidth, height: document.documentElement.scrollHeight})`)
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", object{"clip": clip, "captureBeyondViewport": true}, &picture)
	testkit.Check(b.t, os.WriteFile(path, picture.Data, 0o666))
}
