// Package rsync holds synchronize. It runs where rsync has to start: on the controller, or on the host that the task
// is delegated to. The controller has by then put the target's address into src or dest.
package rsync

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Modules lists the package's module.
func Modules() module.Catalog {
	return module.Catalog{
		module.NewProcedure[Synchronize]("ansible.posix.synchronize", "Make a tree like another, with rsync.").WithCheckMode(),
	}
}

// Synchronize is the synchronize module.
type Synchronize struct {
	Src           string   `arg:"src,required" doc:"What to copy. With a final slash, only a folder's content."`
	Dest          string   `arg:"dest,required" doc:"Where it goes."`
	Mode          string   `arg:"mode" choices:"pull,push" default:"push" doc:"push copies to the host, and pull from it."`
	Archive       bool     `arg:"archive" default:"true" doc:"Recurse, and keep links, permissions, times, owner, group and devices."`
	Recursive     *bool    `arg:"recursive" doc:"Go into folders. The default is archive."`
	Links         *bool    `arg:"links" doc:"Copy links as links. The default is archive."`
	Perms         *bool    `arg:"perms" doc:"Keep permissions. The default is archive."`
	Times         *bool    `arg:"times" doc:"Keep times. The default is archive."`
	Owner         *bool    `arg:"owner" doc:"Keep the owner. The default is archive."`
	Group         *bool    `arg:"group" doc:"Keep the group. The default is archive."`
	Delete        bool     `arg:"delete" default:"false" doc:"Afterwards, remove from dest what src lacks."`
	Checksum      bool     `arg:"checksum" default:"false" doc:"Compare content, in place of size and time."`
	Compress      bool     `arg:"compress" default:"true" doc:"Compress on the way."`
	CopyLinks     bool     `arg:"copy_links" default:"false" doc:"Copy what links lead to."`
	DelayUpdates  bool     `arg:"delay_updates" default:"true" doc:"Put all files in place together, at the end."`
	Dirs          bool     `arg:"dirs" default:"false" doc:"Copy folders without going into them."`
	ExistingOnly  bool     `arg:"existing_only" default:"false" doc:"Create no files."`
	Partial       bool     `arg:"partial" default:"false" doc:"Keep a file that was cut short, to go on from."`
	LinkDest      []string `arg:"link_dest" doc:"Folders with files to hard-link to, where they are the same."`
	Options       []string `arg:"rsync_opts" doc:"More options for rsync."`
	RemotePath    string   `arg:"rsync_path" doc:"The command that starts rsync at the far end."`
	Timeout       int      `arg:"rsync_timeout" default:"0" doc:"How many seconds of silence rsync accepts."`
	Port          int      `arg:"dest_port" doc:"The ssh port, if not the host's own."`
	PrivateKey    string   `arg:"private_key,path" doc:"The ssh key, if not the host's own."`
	SetRemoteUser bool     `arg:"set_remote_user" default:"true" doc:"Put the login's user before the host's address."`
	UseSSHArgs    bool     `arg:"use_ssh_args" default:"false" doc:"Give ssh the connection's own arguments."`
	Multiplex     bool     `arg:"ssh_connection_multiplexing" default:"false" doc:"Let ssh share a connection."`
	VerifyHost    bool     `arg:"verify_host" default:"false" doc:"Check the host's key even where host_key_checking is off."`

	Program string   `arg:"_local_rsync_path"`
	SSH     []string `arg:"_ssh"` // the remote shell, where one end needs it
}

const marker = "<<CHANGED>>"

// Run has rsync list what it changes, or in check mode what it would.
func (s Synchronize) Run(runner *module.Runner) error {
	for _, dir := range s.LinkDest {
		dir, dest := filepath.Clean(runner.Host.Env().Abs(inspect.Expand(runner.Host, dir))), filepath.Clean(runner.Host.Env().Abs(inspect.Expand(runner.Host, s.Dest)))
		if !strings.Contains(s.Dest, ":") && strings.HasPrefix(dest+"/", dir+"/") {
			return fail.Errorf("Hardlinking into a subdirectory of the source would cause recursion. %s and %s", dir, dest)
		}
	}
	cmd, run := s.command(runner), runner.Run
	if runner.CheckMode() {
		run = runner.Host.Query
	}
	out, err := run(cmd)
	if err != nil {
		return err
	}
	if out.Code != 0 {
		return fail.Errorf("%s", out.Stderr).With("rc", out.Code, "cmd", cmd.String())
	}
	runner.Verified()
	for line := range strings.Lines(out.Stdout) {
		// With link_dest, rsync also lists the files that it leaves as they are.
		if item, ok := strings.CutPrefix(line, marker); ok && (s.LinkDest == nil || !strings.HasPrefix(item, ".")) {
			runner.Changed(taskresult.Change{What: strings.TrimSpace(item)})
		}
	}
	listing := strings.ReplaceAll(out.Stdout, marker, "")
	runner.Return("msg", listing, "rc", 0, "cmd", cmd.String(), "stdout_lines", strings.FieldsFunc(listing, func(c rune) bool { return c == '\n' }))
	if runner.DiffMode() {
		runner.Return("diff", value.DictOf("prepared", listing))
	}
	return nil
}

func (s Synchronize) command(runner *module.Runner) process.Cmd {
	flag := process.Flag
	args := []any{
		flag("--delay-updates", s.DelayUpdates), flag("-F", s.DelayUpdates), flag("--compress", s.Compress),
		flag("--timeout="+strconv.Itoa(s.Timeout), s.Timeout != 0), flag("--dry-run", runner.CheckMode()), flag("--delete-after", s.Delete),
		flag("--existing", s.ExistingOnly), flag("--checksum", s.Checksum), flag("--copy-links", s.CopyLinks), flag("--archive", s.Archive),
	}
	names := []string{"recursive", "links", "perms", "times", "owner", "group"}
	for i, wanted := range []*bool{s.Recursive, s.Links, s.Perms, s.Times, s.Owner, s.Group} {
		if wanted != nil {
			args = append(args, flag("--"+names[i], *wanted && !s.Archive), flag("--no-"+names[i], !*wanted && s.Archive))
		}
	}
	args = append(args, flag("--dirs", s.Dirs), flag("--rsh="+shell.Join(s.SSH), s.SSH != nil), flag("--rsync-path="+s.RemotePath, s.RemotePath != ""),
		s.Options, flag("--partial", s.Partial), flag("-H", s.LinkDest != nil), flag("-vv", s.LinkDest != nil))
	for _, dir := range s.LinkDest {
		args = append(args, "--link-dest="+runner.Host.Env().Abs(inspect.Expand(runner.Host, dir)))
	}
	args = append(args, "--out-format="+marker+"%i %n%L", "--", inspect.Expand(runner.Host, s.Src), inspect.Expand(runner.Host, s.Dest))
	cmd := process.Command(cmp.Or(s.Program, "rsync"), args...)
	cmd.AsWritten = true // in the C locale, rsync would escape every name that is not ASCII
	return cmd
}
