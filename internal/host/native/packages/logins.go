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
	// pipOption matches an option that takes a URL, with that if it is in the same word.
	pipOption = regexp.MustCompile(`^(?:(-[cefir])|(--(?:constraint|editable|find-links|(?:extra-)?index-url|proxy|requirement))(?:=|$))(.*)`)
	// pipVariables stand for the options that a requirements file lacks, or in which it would drop the other indexes.
	pipVariables = map[string]string{"-i": "PIP_INDEX_URL", "--index-url": "PIP_INDEX_URL", "--proxy": "PIP_PROXY"}
)

// hidePipLogins moves the arguments that have credentials to a requirements file, or to variables.
func hidePipLogins(task *module.Task, args []string) (kept, env []string, err error) {
	var lines []string
	for i := 0; i < len(args); i++ {
		first, option, text := i, "", args[i]
		if m := pipOption.FindStringSubmatch(text); m != nil {
			if option, text = m[1]+m[2], m[3]; text == "" && i+1 < len(args) {
				i++
				text = args[i]
			}
		}
		variable := pipVariables[option]
		switch secret := hasLogin(text) || option == "--proxy" && strings.Contains(text, "@"); {
		case variable != "" && !slices.Contains(args, "--isolated") && (secret || env != nil): // of two, the later counts
			env = append(env, variable+"="+text)
		case secret && variable == "" && !strings.ContainsAny(text, "\r\n") && (option != "" || !strings.HasPrefix(text, "-")):
			lines = append(lines, strings.TrimSpace(option+" "+text))
		default:
			kept = append(kept, args[first:i+1]...)
		}
	}
	if lines == nil {
		return kept, env, nil
	}
	file, _, err := task.TempFile("", ".txt", strings.NewReader(strings.Join(lines, "\n")+"\n"))
	return append(kept, "-r", file), env, err
}
