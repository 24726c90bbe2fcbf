package system

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/module/process"
)

type alternatives struct {
	Name        string       `arg:"name,required" doc:"The generic name."`
	Path        string       `arg:"path,path" doc:"The program."`
	Family      *string      `arg:"family" doc:"On Red Hat's systems, a family of programs to choose in place of a path."`
	Link        string       `arg:"link,path" doc:"Where the generic name is. Debian knows it already for a name that exists."`
	Priority    *int         `arg:"priority" doc:"Its rank in automatic mode. For a new one, 50 by default."`
	State       string       `arg:"state" choices:"present,selected,absent,auto" default:"selected" doc:"selected also chooses it, and auto lets the ranks choose."`
	Subcommands []subcommand `arg:"subcommands" aliases:"slaves" doc:"The links that follow this one."`
}

type subcommand struct {
	Name string `arg:"name,required" doc:"Its generic name."`
	Path string `arg:"path,required,path" doc:"Its file."`
	Link string `arg:"link,required,path" doc:"Where its generic name is."`
}

func (alternatives) Rules() param.Rules { return param.Rules{OneOf: [][]string{{"path", "family"}}} }

type linkGroup struct {
	link, current string
	manual        bool
	choices       map[string]*choice
	pathExists    bool
}

type choice struct {
	priority  int
	family    string
	followers map[string]string // paths by name
}

func (a alternatives) Read(task *module.Task) (linkGroup, error) {
	out, err := task.Host.Query(process.Command("update-alternatives", "--display", a.Name)) // it fails for a new name
	group := parseLinkGroup(out.Stdout)
	group.pathExists = inspect.Exists(task.Host, a.Path)
	return group, err
}

// parseLinkGroup reads Debian's and Red Hat's forms of update-alternatives --display.
func parseLinkGroup(text string) linkGroup {
	heading, _, _ := strings.Cut(text, "\n")
	group := linkGroup{manual: strings.Contains(heading, " manual"), choices: map[string]*choice{}}
	last := &choice{followers: map[string]string{}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		words := strings.Fields(line)
		if path, ok := strings.CutPrefix(line, "link currently points to "); ok {
			group.current = path
		} else if len(words) > 3 && words[0] == "link" && words[2] == "is" {
			_, group.link, _ = strings.Cut(line, " is ")
		} else if path, about, ok := strings.Cut(line, " - "); ok && line[0] == '/' {
			last = &choice{followers: map[string]string{}}
			if n, _ := fmt.Sscanf(about, "family %s priority %d", &last.family, &last.priority); n == 0 {
				last.priority, _ = strconv.Atoi(words[len(words)-1])
			}
			group.choices[path] = last
		} else if _, path, ok := strings.Cut(line, ": "); ok && path != "(null)" && (words[0] == "slave" || words[0] == "follower") {
			last.followers[strings.TrimSuffix(words[1], ":")] = path
		}
	}
	return group
}

func (a alternatives) Compare(have linkGroup) ([]module.Difference, error) {
	run := func(args ...any) act.Run { return act.Command("update-alternatives", args...) }
	if a.State == "absent" {
		if have.choices[a.Path] == nil {
			return nil, nil
		}
		return module.Removed(run("--remove", a.Name, a.Path)), nil
	}
	differences, err := a.registration(have)
	current := have.choices[have.current]
	switch {
	case a.State == "auto" && have.manual:
		differences = append(differences, module.Attribute("mode", "manual", &a.State, run("--auto", a.Name))...)
	case a.State != "selected" || a.Family != nil && current != nil && current.family == *a.Family:
	default:
		wanted := cmp.Or(a.Path, *cmp.Or(a.Family, &a.Path))
		differences = append(differences, module.Attribute("selected", have.current, &wanted, run("--set", a.Name, wanted))...)
	}
	return differences, err
}

func (a alternatives) registration(have linkGroup) (differences []module.Difference, err error) {
	followers, args := map[string]string{}, process.Option("--family", a.Family)
	for _, s := range a.Subcommands {
		followers[s.Name], args = s.Path, append(args, "--slave", s.Link, s.Name, s.Path)
	}
	known, priority := have.choices[a.Path], 50
	if known == nil {
		differences = module.Created(nil)
	} else {
		differences, priority = module.Attribute("priority", known.priority, a.Priority, nil), known.priority
		if a.Subcommands != nil && !maps.Equal(known.followers, followers) {
			differences = slices.Concat(differences, module.Needs("subcommands", nil))
		}
	}
	link := cmp.Or(a.Link, have.link)
	switch {
	case differences == nil || a.Path == "":
		return nil, nil
	case !have.pathExists:
		return nil, fail.Errorf("Specified path %s does not exist", a.Path)
	case link == "":
		return nil, fail.Errorf("Needed to install the alternative, but unable to do so as we are missing the link")
	}
	return module.Together(act.Command("update-alternatives", "--install", link, a.Name, a.Path, cmp.Or(a.Priority, &priority), args), differences), nil
}

func (a alternatives) Report(r *module.Report[linkGroup]) {
	var said []string
	for _, d := range r.Differences {
		switch {
		case d.Action == nil:
		case d.What == "removed":
			said = append(said, fmt.Sprintf("Remove alternative '%s' from '%s'.", a.Path, a.Name))
		case d.What == "mode":
			said = append(said, fmt.Sprintf("Set alternative to auto for '%s'.", a.Name))
		case d.What == "selected":
			said = append(said, fmt.Sprintf("Set alternative '%s' for '%s'.", d.After, a.Name))
		default:
			said = append(said, fmt.Sprintf("Install alternative '%s' for '%s'.", a.Path, a.Name))
		}
	}
	r.Return("msg", strings.Join(said, " "))
}
