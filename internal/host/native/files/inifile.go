package files

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/param"
)

type iniValues struct {
	Value  *string  `arg:"value" doc:"The option's value."`
	Values []string `arg:"values,blank" doc:"Its values, where it has several lines."`
}

func (iniValues) Rules() param.Rules { return param.Rules{Exclusive: [][]string{{"value", "values"}}} }

// all returns the values without repeats.
func (v iniValues) all() (values []string) {
	if v.Value != nil {
		return []string{*v.Value}
	}
	for _, text := range v.Values {
		if !slices.Contains(values, text) {
			values = append(values, text)
		}
	}
	return values
}

type iniCondition struct {
	Option string `arg:"option,required" doc:"An option that the section must have."`
	iniValues
}

type iniFile struct {
	Path    string         `arg:"path,required,path" aliases:"dest" doc:"The file to edit."`
	Section string         `arg:"section" doc:"The section. Without one, the part before the first."`
	Having  []iniCondition `arg:"section_has_values" doc:"Of several sections with that name, take the first that has these options and values."`
	Option  string         `arg:"option" doc:"The option. Without one, the task concerns the whole section."`
	iniValues
	State          string `arg:"state" choices:"absent,present" default:"present" doc:"Whether it should be there."`
	Exclusive      bool   `arg:"exclusive" default:"true" doc:"Also replace, or remove, the option's other values."`
	AllowNoValue   bool   `arg:"allow_no_value" default:"false" doc:"Let the option stand alone, without = or a value."`
	NoExtraSpaces  bool   `arg:"no_extra_spaces" default:"false" doc:"Write no spaces around =."`
	IgnoreSpaces   bool   `arg:"ignore_spaces" default:"false" doc:"Leave a line that differs only in the spaces around =."`
	ModifyInactive bool   `arg:"modify_inactive_option" default:"true" doc:"Reuse a line on which the option is commented out."`
	Create         bool   `arg:"create" default:"true" doc:"Make the file if it does not exist."`
	Follow         bool   `arg:"follow" default:"false" doc:"Write through a link, in place of replacing it."`
	Backup         bool   `arg:"backup" default:"false" doc:"Keep the old file beside the new one, with the time in its name."`
	fileattr.Attributes
}

func (f iniFile) Read(task *module.Task) (*edit, error) {
	if f.State == "present" && f.Option != "" && !f.AllowNoValue && len(f.all()) == 0 {
		return nil, fail.Errorf("Parameter 'value(s)' must be defined if state=present and allow_no_value=False.")
	}
	e, err := editable{Path: f.Path, Attributes: f.Attributes, Safeguards: act.Safeguards{Backup: f.Backup}}.open(task)
	if err != nil {
		return nil, err
	}
	if !e.Exists() && !f.Create {
		return nil, fail.Errorf("Destination %s does not exist!", f.Path).With("rc", 257)
	}
	if from, _ := f.findSection(linesOf(e.old)); from < 0 && f.Section == "" && f.State == "present" {
		return nil, fail.Errorf("The lines before the first section do not have section_has_values, and a new section needs a name. Give section.")
	}
	text, summary := f.rewrite(linesOf(e.old))
	if text.String() == e.old {
		return e, nil
	}
	e.new, e.summary, e.mark = text.String(), summary, "" // many readers of INI files trip over a byte order mark
	if e.BackUpAs(e.Path); !f.Follow && e.Path != f.Path {
		if e.File, err = task.LinkTo(e.File, f.Path); err == nil {
			task.DependOn(e.File)
		}
	}
	return e, err
}

func (f iniFile) Compare(e *edit) ([]module.Difference, error) { return editable{}.Compare(e) }

func (f iniFile) Report(r *module.Report[*edit]) {
	r.Return("msg", cmp.Or(r.Before.summary, "OK"), "path", f.Path)
	r.ReturnFile(f.Path)
	if f.Backup && r.Before.summary != "" && !r.CheckMode() {
		r.Return("backup_file", r.Written(r.Before.File).Made)
	}
}

func (f iniFile) rewrite(text lines) (_ lines, summary string) {
	from, to := f.findSection(text)
	switch {
	case from < 0 && f.State == "absent":
		return text, ""
	case from < 0:
		return f.addSection(text)
	case f.Option == "" && f.State == "absent":
		return slices.Delete(text, max(from-1, 0), to), "section removed"
	case f.Option == "":
		return text, ""
	}
	section := slices.Clone(text[from:to])
	if f.State == "absent" {
		section = slices.DeleteFunc(section, func(line string) bool {
			found, ok := readOption(line, f.Option)
			return ok && found.active && (f.Exclusive || slices.Contains(f.all(), found.value))
		})
		return slices.Replace(text, from, to, section...), "option changed"
	}
	section, missing := f.update(section, text.newlineAt(to))
	text = slices.Replace(text, from, to, section...)
	if len(missing) == 0 {
		return text, "option changed"
	}
	// New lines go before the blank lines and comments that end the section.
	at := from + len(section)
	for at > from && strings.IndexAny(strings.TrimSpace(text[at-1])+"#", "#;") == 0 {
		at--
	}
	if len(text) == 0 {
		text, at = lines{"\n"}, 0
	}
	return text.insert(at, text.newlineAt(at), missing...), "option added"
}

// findSection returns the lines under the section's heading, or -1.
func (f iniFile) findSection(text lines) (from, to int) {
	isHeading := func(line string) bool { return strings.HasPrefix(line, "[") }
	for from = 0; from <= len(text); from = to + 1 {
		if to = from + slices.IndexFunc(text[from:], isHeading); to < from {
			to = len(text)
		}
		named := f.Section == ""
		if from > 0 {
			rest, ok := strings.CutPrefix(strings.TrimSpace(text[from-1][1:]), strings.TrimSpace(f.Section))
			named = f.Section != "" && ok && strings.HasPrefix(strings.TrimSpace(rest), "]")
		}
		if named && f.qualifies(text[from:to]) {
			return from, to
		}
	}
	return -1, 0
}

func (f iniFile) qualifies(section lines) bool {
	return !slices.ContainsFunc(f.Having, func(c iniCondition) bool {
		return !slices.ContainsFunc(section, func(line string) bool {
			found, ok := readOption(line, c.Option)
			return ok && (len(c.all()) == 0 || slices.Contains(c.all(), found.value))
		})
	})
}

func (f iniFile) addSection(text lines) (lines, string) {
	added, summary := []string{"[" + f.Section + "]"}, "only section added"
	own := iniValues{Values: f.all()}
	for _, c := range f.Having {
		if c.Option != f.Option {
			added = append(added, f.format(c.Option, c.all())...)
		} else if !f.Exclusive {
			own.Values = append(own.Values, c.all()...)
		}
	}
	if f.Option != "" {
		added, summary = append(added, f.format(f.Option, own.all())...), "section and option added"
	}
	if len(text) == 0 {
		text = lines{"\n"} // as Ansible starts a new file
	}
	return text.insert(len(text), text.newlineAt(len(text)), added...), summary
}

// format returns an option's lines: one for each value, or its name alone.
func (f iniFile) format(option string, values []string) (formatted []string) {
	equals := " = "
	if f.NoExtraSpaces {
		equals = "="
	}
	for _, text := range values {
		formatted = append(formatted, option+equals+text)
	}
	if len(values) == 0 && f.AllowNoValue {
		return []string{option}
	}
	return formatted
}

// update gives each value the line that has it already, or under exclusive any other line of the option. It returns
// the lines for which there was no place.
func (f iniFile) update(section lines, newline string) (_ lines, missing []string) {
	values, wanted := f.all(), f.format(f.Option, f.all())
	placed := make([]bool, len(wanted))
	put := func(i, w int) {
		if placed[w] = true; bare(section[i]) != wanted[w] {
			section[i] = ended(wanted[w], cmp.Or(endOf(section[i]), newline))
		}
	}
	var spare []int
	for i, line := range section {
		found, ok := readOption(line, f.Option)
		if !ok || !found.active && !f.ModifyInactive {
			continue
		}
		w := slices.Index(values, found.value)
		if len(values) == 0 && (found.value == "" || f.Exclusive) {
			w = 0
		}
		switch {
		case w < 0 || placed[w]:
			spare = append(spare, i)
		case f.IgnoreSpaces && found.active && len(values) > 0, f.AllowNoValue && found.active && found.alone:
			placed[w] = true
		default:
			put(i, w)
		}
	}
	for w := range wanted {
		if !placed[w] && f.Exclusive && len(spare) > 0 {
			put(spare[0], w)
			spare = spare[1:]
		} else if !placed[w] {
			missing = append(missing, wanted[w])
		}
	}
	for _, i := range slices.Backward(spare) {
		if f.Exclusive {
			section = slices.Delete(section, i, i+1)
		}
	}
	return section, missing
}

// iniOption is one line that names an option.
type iniOption struct {
	value         string
	active, alone bool
}

func readOption(line, option string) (found iniOption, ok bool) {
	line = strings.TrimLeft(bare(line), " \t")
	if found.active = strings.HasPrefix(line, option) || strings.IndexAny(line, "#;") != 0; !found.active {
		line = strings.TrimLeft(line[1:], " \t")
	}
	rest, named := strings.CutPrefix(line, option)
	rest, assigned := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
	found.value, found.alone = strings.TrimLeft(rest, " \t"), !assigned
	return found, named && (assigned || rest == "")
}
