package packages

import (
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
)

var (
	// pipOption matches an option, with the flags before a short one, and its value if that is in the same word.
	pipOption = regexp.MustCompile(`^(?:-([IUqv]*)([cefir])|(--[a-z-]+)(?:=|$))(.*)`)
	// pipURLOptions are those that take a URL.
	pipURLOptions = []string{"--constraint", "--editable", "--extra-index-url", "--find-links", "--index-url", "--proxy", "--pypi-url", "--requirement"}
	// pipSettings stand for the options that a requirements file lacks, or in which it would drop the other indexes.
	pipSettings = map[string]string{"-i": "index_url", "--index-url": "index_url", "--pypi-url": "index_url", "--proxy": "proxy"}
)

// cutPipOption takes apart a word that has an option for a URL, which may be abbreviated. Any other word is all text.
func cutPipOption(word string) (flags, option, text string) {
	m := pipOption.FindStringSubmatch(word)
	if m == nil {
		return "", "", word
	} else if m[2] != "" {
		return m[1], "-" + m[2], m[4]
	} else if i := slices.IndexFunc(pipURLOptions, func(whole string) bool { return strings.HasPrefix(whole, m[3]) }); i >= 0 {
		return "", pipURLOptions[i], m[4]
	}
	return "", "", word
}

// A pipArgument is an option with the URL that it takes, or any other word as its text.
type pipArgument struct{ flags, option, text string }

func (a pipArgument) isEditable() bool { return a.option == "-e" || a.option == "--editable" }

func (a pipArgument) words() []string {
	switch {
	case a.option == "":
		return []string{a.text}
	case a.flags != "":
		return []string{"-" + a.flags + a.option[1:], a.text}
	}
	return []string{a.option, a.text}
}

// pipCall is what pip is given, on its way to having no credentials among the arguments, nor among those of the
// programs that pip starts.
type pipCall struct {
	task *module.Task
	// ask returns what pip prints for other arguments.
	ask  func(args ...string) string
	args []pipArgument
	env  []string
	// editables are the repositories whose checkouts stay, by the names of their packages.
	editables map[string]urlcreds.Git
}

func (d distributions) newCall(task *module.Task) *pipCall {
	c := &pipCall{task: task, editables: map[string]urlcreds.Git{}, ask: func(args ...string) string {
		out, _ := task.Host.Query(d.command(d.program, args)) // a pip that does not work fails the task anyway
		return out.Stdout
	}}
	for i := 0; i < len(d.args); i++ {
		flags, option, text := cutPipOption(d.args[i])
		if option != "" && text == "" && i+1 < len(d.args) {
			i++
			text = d.args[i]
		}
		if hasLogin(text) { // as pip does in a requirements file
			text = pathexpand.Variables(text, task.Host.Env().Lookup)
			for _, spelling := range urlcreds.Spellings(text) {
				task.Hide(spelling)
			}
		}
		c.args = append(c.args, pipArgument{flags, option, text})
	}
	return c
}

func (c *pipCall) has(flag string) bool { return slices.Contains(c.args, pipArgument{text: flag}) }

// hideLogins returns the arguments that are left.
func (c *pipCall) hideLogins(installs bool) ([]string, error) {
	if installs {
		if err := c.hideFromClones(); err != nil {
			return nil, err
		} else if err := c.hideFromBuilds(); err != nil {
			return nil, err
		}
	}
	return c.hideFromPip()
}

var (
	// pipRepository matches the program and the URL of a repository, with its revision but without its fragment.
	pipRepository = regexp.MustCompile(`\b(git|hg|svn|bzr)\+(\w+://[^\s#]+)`)
	pipPackage    = regexp.MustCompile(`^([\w.-]+)\s*(?:\[.*\])?\s*@|[#&]egg=([\w.-]+)`)
)

// hideFromClones hands git the credentials of repositories, whose URLs pip would make its arguments.
func (c *pipCall) hideFromClones() error {
	var addresses []string
	var users []*pipArgument
	for i, a := range c.args {
		m := pipRepository.FindStringSubmatch(a.text)
		if m == nil {
			continue
		}
		bare, login := urlcreds.Cut(m[2])
		if _, password := login.Decoded(); password != "" && m[1] != "git" {
			return fail.Errorf("pip would give the password of %s to %s as an argument, which every account on the host can read. "+
				"Leave it out of the URL, and put it into the settings of %[2]s.", urlcreds.Redact(m[2]), m[1])
		}
		if at := strings.LastIndexByte(bare, '@'); at >= 0 {
			m[2] = strings.TrimSuffix(m[2], bare[at:])
		}
		if m[1] == "git" && login != "" {
			addresses, users = append(addresses, m[2]), append(users, &c.args[i])
		}
	}
	repositories, env, err := urlcreds.ForGitUnder(addresses, c.task.Host.Env().Get, c.task.TempDir)
	for i, repository := range repositories {
		a := users[i]
		a.text = strings.Replace(a.text, addresses[i], repository.URL, 1)
		if m := pipPackage.FindStringSubmatch(a.text); m != nil && a.isEditable() {
			c.editables[plainName(m[1]+m[2])] = repository
		}
	}
	c.env = append(c.env, env...)
	return err
}

// hideFromPip moves the arguments that have credentials to a requirements file, or to settings.
func (c *pipCall) hideFromPip() (kept []string, err error) {
	// An argument would win over a setting, where the later of two is to count. So all become settings, or none.
	toSettings := slices.ContainsFunc(c.args, func(a pipArgument) bool { return pipSettings[a.option] != "" && strings.Contains(a.text, "@") })
	settings := map[string]string{}
	var lines []string
	for _, a := range c.args {
		switch setting := pipSettings[a.option]; {
		case setting != "" && toSettings:
			settings[setting] = a.text
		case setting == "" && hasLogin(a.text) && !strings.ContainsAny(a.text, "\r\n") && (a.option != "" || !strings.HasPrefix(a.text, "-")):
			lines = append(lines, strings.TrimSpace(a.option+" "+a.text))
		default:
			kept = append(kept, a.words()...)
			continue
		}
		kept = append(kept, process.Flag("-"+a.flags, a.flags != "")...)
	}
	if err := c.set(settings); err != nil || lines == nil {
		return kept, err
	}
	file, err := c.privateFile(".txt", strings.Join(lines, "\n")+"\n")
	return append(kept, "-r", file), err
}

// set gives pip settings as variables, or as the one file that a variable can name even under --isolated.
func (c *pipCall) set(settings map[string]string) error {
	if len(settings) == 0 || !c.has("--isolated") {
		for name, text := range settings {
			c.env = append(c.env, "PIP_"+strings.ToUpper(name)+"="+text)
		}
		return nil
	} else if c.task.Host.Env().Get("PIP_CONFIG_FILE") != "" {
		return fail.Errorf("With both --isolated and PIP_CONFIG_FILE, pip could get these credentials only as an argument, " +
			"which every account on the host can read. Put the index or the proxy into that file.")
	}
	text := "[install]\n"
	for name, setting := range settings {
		text += name + " = " + setting + "\n"
	}
	file, err := c.privateFile(".conf", text)
	c.env = append(c.env, "PIP_CONFIG_FILE="+file)
	return err
}

func (c *pipCall) privateFile(ending, text string) (string, error) {
	path, _, err := c.task.TempFile("", ending, strings.NewReader(text))
	return path, err
}
