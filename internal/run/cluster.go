package run

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/plan"
)

// Cluster is what an [Operator] has where its runs are a cluster's, and this machine is a worker that controls them.
type Cluster interface {
	// Configured is called once the settings have been read from ConfigFile, which is empty for none.
	ConfigFile() string
	Configured(*Operator)
	// Describe makes a new run's record name who asked for it, and where.
	Describe(*record.Start)
	// FilesRoot is the folder under which the worker has the files that it was sent, each at its whole path.
	FilesRoot() string
	// PlanFolder is where a service's plan is kept.
	PlanFolder() string
	// Prepare may change what the engine is given, and Review may refuse playbooks that one machine could run.
	Prepare(*engine.Options)
	Review(*Run) error
	// Follow is given a new run's ledger.
	Follow(*unfinished.Tracker)
	// TakesOver reports whether an earlier controller has launched the run.
	TakesOver() bool
	// Launch comes before any host is contacted, and again if the targets grow. It does not return if the run may not go on.
	Launch(targets []string)
	OpenFleet(connection.Options) fleet.Fleet
	// Lost returns the hosts whose outcomes went with a worker.
	Lost() []string
	// Conclude comes before the result is recorded, and adds what earlier controllers did. It does not return if the run is another's.
	Conclude(result *runresult.RunResult, notes *record.Notes, cutShort bool)
}

// Targets returns the hosts that a run is known to have so far.
func (r *Run) Targets() []string {
	if r.recording == nil {
		return nil
	}
	return r.recording.start.Targets
}

// Immovable says why only the engine that begins a run can go on with it, or nothing. It is provisional if its hosts take it
// back unless it comes to its end.
func (r *Run) Immovable() (why string, provisional bool) {
	switch request := &r.request; {
	case request.undoable():
		why = "the run is one that can be undone"
	case r.Engine.Guide != nil:
		why = "the run keeps to a plan"
	case len(request.FailOn) > 0:
		why = "--fail-on judges all hosts together"
	case request.StartAt != "" || request.Step:
		why = "--start-at-task and --step go by the tasks of all hosts"
	}
	return why, r.request.ConfirmWithin > 0
}

func (o *Operator) openFleet(options connection.Options) fleet.Fleet {
	if o.Cluster != nil {
		return o.Cluster.OpenFleet(options)
	}
	return fleet.Open(options)
}

func (o *Operator) lostHosts() []string {
	if o.Cluster == nil {
		return nil
	}
	return o.Cluster.Lost()
}

// Asked has some text name files as whoever asked for the run knows them.
func (o *Operator) Asked(text string) string {
	if o.Cluster == nil {
		return text
	}
	return strings.ReplaceAll(text, o.Cluster.FilesRoot()+"/", "/")
}

// ForAnyWorker makes the sources of a digest relative, where each worker has its copy of them in another place.
func (o *Operator) ForAnyWorker(sources []string) {
	project, _ := os.Getwd() // the settings could not have been read without it
	for i, source := range sources {
		if relative, err := filepath.Rel(project, source); err == nil && o.Asked(source) != source {
			sources[i] = relative
		}
	}
}

// moveSteps has a plan's steps name their tasks in this worker's copy of the files, or else in any worker's.
func (o *Operator) moveSteps(steps []plan.Step, here bool) []plan.Step {
	if o.Cluster == nil {
		return steps
	}
	from, to := o.Cluster.FilesRoot()+"/", "sent:/"
	if here {
		from, to = to, from
	}
	for i, step := range steps {
		if rest, sent := strings.CutPrefix(step.Task, from); sent {
			steps[i].Task = to + rest
		}
	}
	return steps
}

// Handover is a request on its way to a cluster.
type Handover struct {
	Version, Address string
	// ConfigFile, Verbosity and AsAnsible are the operator's.
	ConfigFile string
	Verbosity  int
	AsAnsible  bool
	// Detach does not wait for the run.
	Detach bool
	// Schedule, if set, names the schedule that is to make a run whenever Cron says, in place of one now.
	Schedule, Cron string
	// Order is that of a service's call. Without one there is a Request, whose Variables travel beside it.
	Order     json.RawMessage `json:",omitempty"`
	Request   *Request
	Variables []handedVariable
}

type handedVariable struct {
	Name, JSON string
	Secret     bool
}

// ClusterProgram is the one that speaks to a cluster. It is not part of muster, which would start slower.
const ClusterProgram = "muster-cluster"

// HandoverCommand is the command of [ClusterProgram] that takes a [Handover] from the descriptor that follows.
const HandoverCommand = "take-over"

// HandOver replaces this process by one that has a cluster carry out a request. It returns only an error.
func (o *Operator) HandOver(h Handover) error {
	h.Version, h.ConfigFile, h.Verbosity, h.AsAnsible = version.Muster(), o.Config.File, o.Display.Verbosity, o.AsAnsible
	if h.Request != nil {
		h.Request = new(*h.Request)
		for _, e := range h.Request.Variables.Entries() {
			h.Variables = append(h.Variables, handedVariable{value.Str(e.Key), value.JSON(e.Value, value.JSONStyle{}), e.Origin.IsSecret()})
		}
		h.Request.Variables = nil
	}
	// A pipe would not hold it all, with nobody to read yet. The file loses its name before it has a secret.
	file, err := os.CreateTemp("", "muster-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if err := json.NewEncoder(file).Encode(h); err != nil {
		return err
	}
	inherited, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return err
	}
	defer syscall.Close(inherited)
	return ExecCluster(HandoverCommand, fmt.Sprint(inherited))
}

// Restored returns the request as it was handed over.
func (h *Handover) Restored() (Request, error) {
	request := *h.Request
	if len(h.Variables) > 0 {
		request.Variables = &value.Dict{}
	}
	for _, v := range h.Variables {
		data, err := value.ParseJSON(v.JSON)
		if err != nil {
			return request, err
		}
		entry := value.Entry{Key: v.Name, Value: data}
		if v.Secret {
			entry.Origin = value.SecretOrigin
		}
		request.Variables.Put(entry)
	}
	return request, nil
}

// ExecCluster replaces this process by [ClusterProgram]: the one beside it, or else the one on the PATH.
func ExecCluster(args ...string) error {
	self, _ := os.Executable()
	self, _ = filepath.EvalSymlinks(self)
	program, err := exec.LookPath(filepath.Join(filepath.Dir(self), ClusterProgram))
	if err != nil {
		program, err = exec.LookPath(ClusterProgram)
	}
	if err != nil {
		return diag.Errorf(diag.Config, diag.Pos{}, "A cluster needs the program %s, which is neither beside muster nor on the PATH.", ClusterProgram).
			WithHint("Take it from a release, or build ./cmd/" + ClusterProgram + ".")
	}
	return fmt.Errorf("%s does not start: %w", program, syscall.Exec(program, append([]string{ClusterProgram}, args...), os.Environ()))
}

// ExactOutput reports whether the console is to show Ansible's text and nothing more.
func (o *Operator) ExactOutput() bool { return o.exactOutput() }

// Origin says who is asking for a request, and from where.
func (o *Operator) Origin(request *Request) record.Origin {
	origin := o.origin()
	if len(request.Playbooks) > 0 {
		found, _ := await(askGit(filepath.Dir(request.Playbooks[0])), gitTimeout)
		origin.Commit, origin.Dirty = found.id, found.dirty
	}
	return origin
}

func (c *recording) tellCluster() {
	if c.cluster != nil {
		c.cluster.Launch(c.start.Targets)
	}
}

// here returns where this machine has a file that the request names.
func (c *recording) here(path string) string {
	if c.cluster != nil && filepath.IsAbs(path) {
		return c.cluster.FilesRoot() + path
	}
	return path
}

// asAsked gives files' stamps the names that the files have for whoever may resume the run.
func (c *recording) asAsked(stamps map[string]string) map[string]string {
	if c.cluster == nil {
		return stamps
	}
	asked := make(map[string]string, len(stamps))
	for path, stamp := range stamps {
		asked[strings.TrimPrefix(path, c.cluster.FilesRoot())] = stamp
	}
	return asked
}

// PasswordFiles returns the files of passwords that the settings name, of which some may be empty.
func PasswordFiles(cfg *config.Config) []string {
	files := []string{config.VaultPasswordFile.In(cfg), config.BecomePasswordFile.In(cfg), config.ConnectionPasswordFile.In(cfg)}
	for _, id := range config.VaultIdentityList.In(cfg) {
		files = append(files, userfile.Expand(id[strings.Index(id, "@")+1:], cfg.LookupEnv))
	}
	return files
}
