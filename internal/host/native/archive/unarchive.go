// Package archive holds unarchive, which reads tar and zip files itself: that lets it say exactly what differs, and
// keep every write inside dest. What it cannot do, it leaves to the host's tar or unzip.
package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/web"
)

// Modules lists the package's modules.
func Modules() module.Catalog {
	return module.Catalog{module.NewResource[unarchive]("unarchive", "Unpack a tar or zip archive into a folder.")}
}

type unarchive struct {
	Src           string   `arg:"src,required,path,url" doc:"The archive. With remote_src it may be a URL."`
	Dest          string   `arg:"dest,required,path" doc:"The folder to unpack into, which must exist."`
	RemoteSrc     *bool    `arg:"remote_src" doc:"src is on the host."`
	Copy          *bool    `arg:"copy" doc:"The opposite of remote_src."`
	Creates       string   `arg:"creates,path" doc:"Do nothing if this path exists."`
	Include       []string `arg:"include,blank" default:"" doc:"The only members to take, as names or globs."`
	Exclude       []string `arg:"exclude" default:"" doc:"Members to leave out, as names or globs."`
	ExtraOpts     []string `arg:"extra_opts" default:"" doc:"Options as for tar or unzip, such as --strip-components, --transform and -j."`
	KeepNewer     bool     `arg:"keep_newer" default:"false" doc:"Leave files that are newer than the archive's."`
	ListFiles     bool     `arg:"list_files" default:"false" doc:"Return the members' names."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Check the server's certificate, where src is a URL."`
	Decrypt       bool     `arg:"decrypt" default:"true" doc:"Decrypt an archive on the controller that is a vault."`
	BufferSize    int      `arg:"io_buffer_size" doc:"Has no effect."`
	fileattr.Attributes
	// Missing is why the controller has no archive to offer.
	Missing string `arg:"_missing"`
}

func (unarchive) Rules() param.Rules {
	return param.Rules{Exclusive: [][]string{{"include", "exclude"}, {"copy", "remote_src"}}}
}

func (u unarchive) Read(task *module.Task) (*plan, error) {
	if u.Creates != "" && inspect.Exists(task.Host, u.Creates) {
		task.Return("skipped", true, "msg", "skipped, since "+u.Creates+" exists")
		return &plan{}, nil
	}
	if !inspect.IsDir(task.Host, u.Dest) {
		return nil, fail.Errorf("dest '%s' must be an existing dir", u.Dest)
	}
	if !path.IsAbs(u.Dest) {
		task.Warnf("dest '%s' is taken from the task's folder. Give an absolute path.", u.Dest)
	}
	p := &plan{unarchive: u, task: task, root: inspect.RealPath(task.Host, u.Dest), byName: map[string]*member{}}
	p.include, p.exclude = u.Include, u.Exclude
	local, err := u.obtain(task)
	if err != nil {
		return nil, err
	}
	if p.source, err = identify(task.Host, local); err != nil {
		return nil, err
	}
	known, err := p.readOptions(u.ExtraOpts, p.zipped())
	if err = cmp.Or(err, p.findTool()); err != nil {
		return nil, err
	}
	// unzip cannot compare, so a zip is read here in any case.
	if known || p.zipped() {
		err = p.compareMembers()
	}
	if p.byTool = !known || errors.Is(err, errForTool); p.byTool && !p.zipped() {
		err = p.askTar()
	}
	return p, err
}

// compareMembers compares each member with what is in its place.
func (p *plan) compareMembers() error {
	index := -1
	err := p.each(func(header *tar.Header, content io.Reader) error {
		index++
		return cmp.Or(p.task.Context().Err(), p.consider(index, header, content))
	})
	if _, ok := errors.AsType[damaged](err); ok {
		return fail.Errorf("Failed to find handler for %q. It is not a whole tar or zip archive: %w", p.Src, err)
	}
	for _, pattern := range p.include {
		if err == nil && !slices.ContainsFunc(p.listed, func(name string) bool { return p.includes(pattern, name) }) {
			err = fail.Errorf("%s: Not found in archive", pattern)
		}
	}
	return err
}

// obtain returns the archive's path on the host.
func (u unarchive) obtain(task *module.Task) (string, error) {
	inode, _ := task.Host.Stat(u.Src)
	switch {
	case u.Missing != "":
		return "", fail.Errorf("%s", u.Missing)
	case len(task.Payloads()) > 0:
		content, err := task.Payloads()[0].Open()
		if err != nil {
			return "", err
		}
		defer content.Close()
		path, _, err := task.TempFile("", "", content)
		return path, err
	case inode == nil && strings.Contains(u.Src, "://"):
		return web.Download(task, u.Src, u.ValidateCerts)
	case inode == nil:
		return "", fail.Errorf("Source '%s' does not exist", u.Src)
	case inode.Size == 0:
		return "", fail.Errorf("Invalid archive '%s', the file is 0 bytes", u.Src)
	}
	return task.Host.Env().Abs(u.Src), nil
}

func (unarchive) Compare(p *plan) ([]module.Difference, error) {
	differences := p.toolFound
	for _, m := range p.members {
		differences = append(differences, m.differences...)
	}
	if differences == nil {
		return nil, nil
	} else if p.byTool {
		return module.Together(p.extractionByTool(), differences), nil
	}
	return module.Together(p.extraction(), differences), nil
}

func (u unarchive) Report(r *module.Report[*plan]) {
	if r.Before.handler == "" {
		return
	}
	if done := r.Done(); len(done) > 0 {
		r.Return("extract_results", results(done[0].Output))
	} else if r.Changed() && !r.CheckMode() && !r.Before.byTool {
		r.Return("extract_results", results(r.Before.asIfByTool()))
	}
	r.Return("handler", r.Before.handler, "dest", u.Dest, "src", u.Src)
	if r.ReturnFile(u.Dest); u.ListFiles {
		r.Return("files", r.Before.listing(r.Before.listed))
	}
}
