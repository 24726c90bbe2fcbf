package watch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/service"
)

// File is a file of schedules.
type File struct {
	Schedules []Schedule
	// WebhookURL is empty for no webhook, and WebhookSecretFile for the default.
	WebhookURL, WebhookSecretFile string
}

// Mode is what a schedule does with its plan.
type Mode string

// The modes.
const (
	Plan  Mode = "plan"  // it leaves it waiting for an approver
	Apply Mode = "apply" // it applies it
)

// Schedule is a request, and when to plan it.
type Schedule struct {
	Name    string
	Mode    Mode
	Request service.Request
	// Lock is as in [service.ApplyOptions].
	Lock string
	// StartWithin is how late a turn may begin. Zero is any time.
	StartWithin time.Duration

	times timetable
}

// When gives the cron expression and the time zone.
func (s *Schedule) When() string { return s.times.String() }

// Next returns the first of its times after another.
func (s *Schedule) Next(after time.Time) time.Time { return s.times.next(after) }

// Flags returns a request as the flags of a command line, for people to read. It has no variable's value, which may be a secret.
func Flags(r service.Request) []string {
	shown := record.Request{Inventories: r.Inventory, Limit: r.Limit, Tags: r.Tags, SkipTags: r.SkipTags}
	if len(r.Targets) > 0 {
		shown.Limit = console.Listed(r.Targets)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		shown.Variables = append(shown.Variables, record.Variables{Names: []string{name}})
	}
	return shown.Flags()
}

// defaultLock lets two schedules that are due together take a host in turn.
const defaultLock = "10m"

// Load reads a file of schedules for the project in a folder. It reports every fault that it finds, each at its place.
func Load(path, project string) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, diag.Errorf(diag.Config, diag.Pos{}, "The schedules cannot be read: %w", err)
	}
	f, err := parse(content, path, project)
	if err != nil && bytes.Contains(content, []byte("://")) { // a fault is shown with the lines around it, and a webhook's URL may be a secret
		err = errors.New(diag.Describe(err))
	}
	return f, err
}

func parse(content []byte, path, project string) (*File, error) {
	document, err := yaml.Parse(content, yaml.Options{File: path, Duplicates: yaml.RefuseDuplicates})
	if err != nil {
		if at := diag.Locate(err, diag.Config, diag.Pos{File: path}); strings.Contains(lineOf(content, at.Pos.Line), "cron:") {
			return nil, at.WithHint(`Put a cron expression in quotes, as in cron: "*/15 * * * *".`)
		}
		return nil, err
	}
	var faults []error
	top := readSection(document, diag.Pos{File: path, Line: 1}, "The file", &faults, "version", "timezone", "schedules", "webhook")
	if version, given := top.Get("version"); given && value.Str(version) != "1" {
		return nil, diag.Errorf(diag.Config, top.place("version"), "This file has the version %s, and this muster reads 1.", value.Repr(version))
	}
	f, zone := &File{}, top.zone(time.UTC)
	list, isList := top.At("schedules").(*value.List)
	if !isList && top.Dict != nil {
		top.fault("schedules", "", "The file needs the key schedules, with a list.")
	}
	for i, item := range value.Items(cmp.Or(list, &value.List{})) {
		entry := readSection(item, list.Pos(i).Or(top.place("schedules")), "A schedule", &faults, "name", "cron", "timezone", "mode", "start_within", "lock",
			"playbook", "inventory", "targets", "limit", "variables", "tags", "skip_tags")
		if entry.Dict == nil {
			continue
		}
		s := entry.schedule(zone, project)
		if s.Name != "" && slices.ContainsFunc(f.Schedules, func(other Schedule) bool { return other.Name == s.Name }) {
			entry.fault("name", "", "Another schedule has the name %s.", s.Name)
		}
		f.Schedules = append(f.Schedules, s)
	}
	if hook, given := top.Get("webhook"); given {
		readSection(hook, top.place("webhook"), "The webhook", &faults, "url", "url_file", "secret_file").webhook(f, filepath.Dir(path))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return f, nil
}

func lineOf(content []byte, number int) string {
	if lines := strings.Split(string(content), "\n"); 1 <= number && number <= len(lines) {
		return lines[number-1]
	}
	return ""
}

func (s section) schedule(zone *time.Location, project string) Schedule {
	out := Schedule{Name: s.required("name"), Mode: Mode(s.required("mode")), Lock: cmp.Or(s.lock(), defaultLock), StartWithin: s.duration("start_within")}
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("._- ", r)
	}
	if len(out.Name) > 128 || strings.ContainsFunc(out.Name, odd) {
		s.fault("name", "", "A name has letters, digits, spaces, dots, dashes and underscores, in at most 128 bytes.")
	}
	if out.Mode != Plan && out.Mode != Apply && out.Mode != "" {
		s.fault("mode", "", "The mode is plan or apply, and not %s.", value.Repr(string(out.Mode)))
	}
	zone = s.zone(zone)
	if expression := s.required("cron"); expression != "" {
		var err error
		if out.times, err = parseTimetable(expression, zone); err != nil {
			s.fault("cron", `Examples: "*/15 * * * *", "30 2 * * mon-fri", "@daily", "@every 90s".`, "The cron expression %s cannot be used: %v.", value.Repr(expression), err)
		}
	}
	r := service.Request{
		Playbook: s.required("playbook"), Inventory: s.texts("inventory"), Targets: s.texts("targets"), Limit: s.text("limit"),
		Tags: s.texts("tags"), SkipTags: s.texts("skip_tags"), Variables: s.variables(),
	}
	s.mustExist("playbook", project, r.Playbook)
	s.mustExist("inventory", project, r.Inventory...)
	if err := r.Validate(); err != nil && r.Playbook != "" {
		s.fault(map[bool]string{true: "limit", false: "targets"}[s.Has("limit")], "", "%v", err)
	}
	out.Request = r
	return out
}

func (s section) mustExist(key, project string, paths ...string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(project, path)
		}
		if _, err := os.Stat(path); err != nil {
			s.fault(key, "A relative path starts in the project.", "The %s cannot be read: %v.", key, err)
		}
	}
}

func (s section) zone(otherwise *time.Location) *time.Location {
	name := s.text("timezone")
	if name == "" {
		return otherwise
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		s.fault("timezone", "Give a name such as Europe/Berlin or UTC. The machine needs the package tzdata.", "There is no time zone %s.", value.Repr(name))
		return otherwise
	}
	return zone
}

func (s section) lock() string {
	if v := s.At("lock"); v == false || v == "off" { // YAML reads a bare off as false
		return "off"
	} else if wait := s.duration("lock"); wait > 0 {
		return wait.String()
	}
	return ""
}

// variables keeps the order of keys and the exact numbers, as a request in JSON would.
func (s section) variables() service.Variables {
	given, isDict := s.At("variables").(*value.Dict)
	if !isDict && s.At("variables") != nil {
		s.fault("variables", "", "The variables must be a mapping of names to values.")
	}
	var all service.Variables
	for name, v := range given.All() {
		text := value.JSON(v, value.JSONStyle{})
		entry, evaluated := section{given, s.pos, s.faults}, strings.Contains(text, `"__ansible_vault"`)
		value.MapLeaves(v, func(leaf any) any {
			text, _ := leaf.(string)
			evaluated = evaluated || value.HasMarkup(text)
			return nil
		})
		if evaluated {
			entry.fault(name, "Put templates and vaults in the project's variables.", "The variable %s is data, and would be neither evaluated nor decrypted.", name)
		} else if !json.Valid([]byte(text)) {
			entry.fault(name, "", "The value of %s cannot be written as JSON.", name)
			continue
		}
		if all == nil {
			all = service.Variables{}
		}
		all[name] = json.RawMessage(text)
	}
	return all
}

// webhook reads a relative path from dir, where the file of schedules is.
func (s section) webhook(f *File, dir string) {
	if s.Dict == nil {
		return
	}
	beside := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	f.WebhookURL, f.WebhookSecretFile = s.text("url"), beside(s.text("secret_file"))
	key := "url"
	if s.Has("url") == s.Has("url_file") {
		s.fault("url_file", "", "The webhook needs either url or url_file.")
		return
	} else if s.Has("url_file") {
		content, err := os.ReadFile(beside(s.text("url_file")))
		if err != nil {
			s.fault("url_file", "", "The webhook's URL cannot be read: %v.", err)
			return
		}
		key, f.WebhookURL = "url_file", strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	}
	if u, err := url.Parse(f.WebhookURL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		s.fault(key, "", "The webhook's URL must start with https:// or http://, and name a host.")
	}
}
