package packages

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/host/native/web"
)

// Every account on a host can read a program's arguments, and package managers copy theirs to their logs. So a URL that has
// credentials reaches them in another way.

func hasLogin(word string) bool { return urlcreds.Spellings(word) != nil }

// fetchPrivateRPMs returns names with a file in the place of each URL that has credentials.
func fetchPrivateRPMs(task *module.Task, names []string, validateCerts bool) ([]string, error) {
	names = slices.Clone(names)
	for i, name := range names {
		if scheme, _, _ := strings.Cut(name, "://"); !hasLogin(name) || !slices.Contains([]string{"http", "https", "ftp"}, scheme) {
			continue
		}
		file, err := web.Download(task, name, validateCerts)
		if err != nil {
			return nil, err
		}
		if names[i], err = task.TempLink(strconv.Itoa(i)+"-"+strings.TrimSuffix(path.Base(httpclient.Path(name)), ".rpm")+".rpm", file); err != nil {
			return nil, err
		}
	}
	return names, nil
}

var (
	// pipOption matches an option, with the flags before a short one, and its value if that is in the same word.
	pipOption = regexp.MustCompile(`^(?:-([IUqv]*)([cefir])|(--[a-z-]+)(?:=|$))(.*)`)
	// pipURLOptions are those that take a URL.
	pipURLOptions = []string{"--constraint", "--editable", "--extra-index-url", "--find-links", "--index-url", "--proxy", "--pypi-url", "--requirement"}
	// pipVariables stand for the options that a requirements file lacks, or in which it would drop the other indexes.
	pipVariables = map[string]string{"-i": "PIP_INDEX_URL", "--index-url": "PIP_INDEX_URL", "--pypi-url": "PIP_INDEX_URL", "--proxy": "PIP_PROXY"}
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

// hidePipLogins moves the arguments that have credentials to a requirements file, or to variables.
func hidePipLogins(task *module.Task, args []string) (kept, env []string, err error) {
	// An argument would win over a variable, where the later of two is to count. So all go to variables, or none.
	toVariables := !slices.Contains(args, "--isolated") && slices.ContainsFunc(args, func(word string) bool { return strings.Contains(word, "@") })
	var lines []string
	for i := 0; i < len(args); i++ {
		first := i
		flags, option, text := cutPipOption(args[i])
		if option != "" && text == "" && i+1 < len(args) {
			i++
			text = args[i]
		}
		switch variable := pipVariables[option]; {
		case variable != "" && toVariables:
			env = append(env, variable+"="+text)
		case variable == "" && hasLogin(text) && !strings.ContainsAny(text, "\r\n") && (option != "" || !strings.HasPrefix(text, "-")):
			lines = append(lines, strings.TrimSpace(option+" "+text))
		default:
			kept = append(kept, args[first:i+1]...)
			continue
		}
		kept = append(kept, process.Flag("-"+flags, flags != "")...)
	}
	if lines == nil {
		return kept, env, nil
	}
	file, _, err := task.TempFile("", ".txt", strings.NewReader(strings.Join(lines, "\n")+"\n"))
	return append(kept, "-r", file), env, err
}
