// Package page shows the record in a browser: one run as a file that needs nothing else, and live the runs, the fleet, a
// host and a plan.
//
// There are two documents, one for runs and one for the rest. Data reaches them only as JSON, which their scripts put on the
// screen as text nodes. Their content security policies allow that one script, and no network beyond the server that they came from.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/output/record"
)

//go:embed assets
var assets embed.FS

// snapshot is a run with its journal, or with the part of that which the page lacks.
type snapshot struct {
	Run     *record.Info    `json:"run"`
	Journal *record.Journal `json:"journal"`
	// Flags are the run's options, as a command line has them.
	Flags []string `json:"flags"`
}

// Report returns a run as a self-contained HTML file.
func Report(store *record.Store, run *record.Info) ([]byte, error) {
	journal, err := store.Journal(run, 0)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(snapshot{run, journal, run.Request.Flags()}) // which escapes <, so nothing in it can end its element
	if err != nil {
		return nil, err
	}
	html, _ := runsDocument(escapeControls(data), "'none'")
	return html, nil
}

// escapeControls spells out the control characters that JSON allows in a string, since the file may meet a terminal.
func escapeControls(data []byte) string {
	var text strings.Builder
	for {
		i := bytes.IndexFunc(data, unicode.IsControl)
		if i < 0 {
			return text.String() + string(data)
		}
		r, size := utf8.DecodeRune(data[i:])
		fmt.Fprintf(&text, `%s\u%04x`, data[:i], r)
		data = data[i+size:]
	}
}

func runsDocument(data, connectTo string) (html []byte, policy string) {
	return document("page.html", asset("page.css"), asset("dom.js", "model.js", "grid.js", "summary.js", "findings.js", "main.js"), data, connectTo)
}

func fleetDocument(data string) (html []byte, policy string) {
	return document("fleet.html", asset("page.css", "fleet.css"), asset("dom.js", "standing.js", "host.js", "plan.js", "fleet.js"), data, "'self'")
}

// document returns a page around data, and its content security policy.
func document(name, style, script, data, connectTo string) (html []byte, policy string) {
	policy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; connect-src %s; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", digest(script), digest(style), connectTo)
	fill := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{data}}", data)
	return []byte(fill.Replace(asset("head.html", name))), policy
}

// asset returns some files, joined.
func asset(names ...string) (all string) {
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // they are compiled in
		}
		all += string(text)
	}
	return all
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
