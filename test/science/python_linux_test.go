package science

import (
	"encoding/json"
	"fmt"
	"testing"

	"allot/internal/testkit/realclient"
)

// runReleased takes a folder with a sandboxed job to the client and back, and returns the task's name.
func runReleased(f folder, c *realclient.Client, flags ...string) (task string) {
	task = f.release("1.00", flags...).submit(c, f.app, 1)
	result, _ := c.WaitForSuccess(task)
	realclient.ExpectSandbox(f.t, result)
	return task
}

func decodeUpload(t *testing.T, c *realclient.Client, task, name string, into any) {
	t.Helper()
	text, _ := c.Project.Upload(task, name)
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("cannot read %s (%v): %q", name, err, text)
	}
}

// training is the result.json of CartPole and of PPO.
type training struct {
	Workers    int     `json:"workers"`
	Processes  int     `json:"processes"`
	Steps      int     `json:"steps"`
	MeanReturn float64 `json:"mean_return"`
	Weights    string  `json:"weights_sha256"`
}

func TestCartPoleLearnsWithTheShippedPython(t *testing.T) {
	t.Parallel()
	f := copyExample(t, "cartpole", packedGymnasium(t)).sandboxed()
	c := realclient.Start(t, realclient.Setup{})
	var got training
	decodeUpload(t, c, runReleased(f, c, "--set", "steps=48000"), "result.json", &got)
	// A random agent gets about 20.
	if got.Workers != 3 || got.Steps != 48_000 || got.MeanReturn < 40 || len(got.Weights) != 64 {
		t.Errorf("want 3 workers, 48,000 steps and a return of 40; got %+v", got)
	}
}

func TestTheSweepPicksARun(t *testing.T) {
	t.Parallel()
	f := copyExample(t, "sweep", packedGymnasium(t)).sandboxed()
	c := realclient.Start(t, realclient.Setup{})
	var got struct {
		Runs int
		Best struct{ Exploration, Reward float64 }
	}
	decodeUpload(t, c, runReleased(f, c, "--set", "runs=6", "--set", "pulls=20000"), "best.json", &got)
	// The best arm pays 0.55, and an agent that only explores gets 0.4.
	if got.Runs != 6 || got.Best.Exploration >= 1 || got.Best.Reward < 0.5 {
		t.Errorf("want the best of 6 runs, got %+v", got)
	}
}

// PyTorch is too large to pack for a test, so this host has it already.
func TestPPOUploadsItsModel(t *testing.T) {
	t.Parallel()
	c := realclient.Start(t, realclient.Setup{Programs: realclient.Installed(t, "python")})
	f := copyExample(t, "ppo", "").sandboxed(fmt.Sprintf("read = [%q]", c.ProgramsDir()))
	task := runReleased(f, c, "--set", "steps=4096")
	var got training
	if decodeUpload(t, c, task, "result.json", &got); got.Processes != 1 || got.Steps != 4096 || len(got.Weights) != 64 {
		t.Errorf("want 1 process and 4,096 steps, got %+v", got)
	}
	model, _ := c.Project.Upload(task, "model.zip")
	if unzip(t, model)["policy.pth"] == "" {
		t.Error("model.zip holds no policy")
	}
}
