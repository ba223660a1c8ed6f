package realclient

import (
	"errors"

	"allot/internal/testkit"
)

// Submission is a workunit for an app that a project's admin has released. The client's Setup must have no App.
type Submission struct {
	Tree       string            // holds apps, templates and plan_class_spec.xml
	CreateWork []string          // the command's arguments, with --wu_name among them
	Staged     map[string]string // for the physical name of each input, the path of its content
	HostCPUs   float64           // how many CPUs the scheduler takes the host to have; 0 means 1
	// HostGPUs has, for a class's gpu_type, the client's name for the cards that stand in for that maker's. No other filter of a class is applied.
	HostGPUs map[string]string
}

// Submit does the work of update_versions, create_work and the scheduler, and returns the task's name.
func (c *Client) Submit(s Submission) (task string) {
	c.t.Helper()
	task, err := c.Project.submit(s)
	testkit.Check(c.t, err)
	c.Update()
	return task
}

func (p *Project) submit(s Submission) (task string, err error) {
	w, err := parseCreateWork(s.Tree, s.CreateWork)
	if err != nil {
		return "", err
	}
	version, err := chooseVersion(s.Tree, w.options["appname"], s)
	if err != nil {
		return "", err
	}
	app, appErr := p.publish(version)
	workunit, workunitErr := w.workunit(p, s.Staged)
	result, outputs, resultErr := w.result(version)
	operations, estimateErr := w.number("rsc_fpops_est")
	if err := errors.Join(appErr, workunitErr, resultErr, estimateErr); err != nil {
		return "", err
	}
	p.queue(w.resultName(), sentTask{outputs, operations / version.flops},
		element("code_sign_key", p.key.public()), app, workunit, result)
	return w.resultName(), nil
}
