// Standin is the Windows side of the tests under Wine: a BOINC client, or an application.
package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"allot/internal/proc"
	"allot/internal/topology"
)

func main() {
	switch role, args := os.Args[1], os.Args[2:]; role {
	case "client":
		client(args[0], args[1], args[2:])
	case "describe":
		describe(args[0], args[1:])
	case "train":
		train(args[0])
	case "count":
		count(args[0], args[1])
	case "serve":
		beatUntil(args[0], os.Getenv("ALLOT_STOP_FILE"))
	case "ignore":
		beatUntil(args[0], args[1:]...)
	case "abandon": // its child is an orphan with a console of its own
		spawn(windows.DETACHED_PROCESS, args...)
	case "work":
		work()
	case "hold":
		memory := make([]byte, must(strconv.Atoi(args[0])))
		for i := 0; ; i++ {
			memory[i*4096%len(memory)]++
		}
	case "spin":
		for !exists("enough") {
			for began := time.Now(); time.Since(began) < 20*time.Millisecond; {
			}
		}
	case "topology":
		cpus := proc.AllowedCPUs()
		check(json.NewEncoder(os.Stdout).Encode(map[string]any{"CPUs": topology.Describe(cpus), "Idle": topology.IdleTime(cpus)}))
	case "exit":
		os.Exit(int(must(strconv.ParseInt(args[0], 0, 64))))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func note(name, text string) {
	file := must(os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
	must(file.WriteString(text))
	check(file.Close())
}

// client starts Allot as BOINC does and prints its exit code. The named memory is a view of a file,
// so that the test can speak through it from outside Wine.
func client(segmentFile, segmentName string, command []string) {
	file := must(os.OpenFile(segmentFile, os.O_RDWR, 0))
	must(windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READWRITE, 0, 0, windows.StringToUTF16Ptr(segmentName)))
	text := strings.Replace(string(must(os.ReadFile("../init_data.xml"))), "<client_pid>0", fmt.Sprint("<client_pid>", os.Getpid()), 1)
	check(os.WriteFile("init_data.xml", []byte(text), 0o666))

	var started windows.ProcessInformation
	var code uint32
	check(windows.CreateProcess(nil, windows.StringToUTF16Ptr(windows.ComposeCommandLine(command)), nil, nil, false,
		windows.CREATE_NEW_PROCESS_GROUP|windows.CREATE_NO_WINDOW, nil, nil, &windows.StartupInfo{}, &started))
	for must(windows.WaitForSingleObject(started.Process, 50)) != windows.WAIT_OBJECT_0 {
		if exists("../kill_task") {
			_ = windows.TerminateProcess(started.Process, 1) // it may be dying already
		}
	}
	check(windows.GetExitCodeProcess(started.Process, &code))
	fmt.Print(int32(code))
}

func describe(name string, args []string) {
	fmt.Println("said on stdout")
	fmt.Fprintln(os.Stderr, "said on stderr")
	note(name, string(must(json.Marshal(map[string]any{
		"Program": must(os.Executable()), "Dir": must(os.Getwd()), "Args": args, "Env": os.Environ(),
		"Line": windows.UTF16PtrToString(windows.GetCommandLine()),
	}))))
}

// work is a persistent worker that crashes in its first run of unit 1.
func work() {
	note("starts", ".")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Print("row ", lines.Text(), "\r\n")
		fmt.Fprint(os.Stderr, "remark ", lines.Text())
		if lines.Text() == "1" && os.Mkdir("tried", 0o777) == nil {
			os.Exit(3)
		}
		fmt.Print("allot done\r\n")
	}
	note("ended", ".")
}

func spawn(flags uint32, args ...string) *exec.Cmd {
	child := exec.Command(must(os.Executable()), args...)
	child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
	check(child.Start())
	return child
}

// beatUntil shows that a process runs, by a file that grows, until one of these files exists.
func beatUntil(name string, ends ...string) (end string) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		note(name+".beats", ".")
		for _, end := range ends {
			if exists(end) {
				return end
			}
		}
	}
}

// train has a child and an orphan, heeds the stop file, and ends once the file "enough" exists.
// Those two leave once it has saved, or Allot would wait out the whole grace for them.
func train(checkpoint string) {
	stopFile := os.Getenv("ALLOT_STOP_FILE")
	note(stopFile+".watched", "")
	note("starts", fmt.Sprintln("checkpoint:", exists(checkpoint)))
	note(os.Getenv("ALLOT_PROGRESS_FILE"), "0.5\n")
	saved := "saved-" + rand.Text() // by this run
	spawn(0, "ignore", "child", saved)
	check(spawn(0, "abandon", "ignore", "orphan", saved).Wait()) // or the orphan's parent could be left running too
	if beatUntil("main", stopFile, "enough") != stopFile {
		return
	}
	// Saving needs the workers and the child, which must not have been told to stop yet.
	for _, name := range must(filepath.Glob("*.beats")) {
		for size := must(os.Stat(name)).Size(); name != "main.beats" && must(os.Stat(name)).Size() < size+3; {
			time.Sleep(20 * time.Millisecond)
		}
	}
	note(checkpoint, "saved")
	note(saved, "")
}

// count takes ten seconds, and saves when it is told to stop.
func count(checkpoint, result string) {
	const total = 100
	stopFile := os.Getenv("ALLOT_STOP_FILE")
	note(stopFile+".watched", "")
	saved, _ := os.ReadFile(checkpoint)
	for done, _ := strconv.Atoi(string(saved)); done < total; done++ {
		if exists(stopFile) {
			check(os.WriteFile(checkpoint, []byte(strconv.Itoa(done)), 0o644))
			return
		}
		note(os.Getenv("ALLOT_PROGRESS_FILE"), fmt.Sprintf("%d/%d\n", done, total))
		time.Sleep(100 * time.Millisecond)
	}
	note(result, "done")
}
