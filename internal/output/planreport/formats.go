package planreport

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"html"
	"strings"

	"github.com/muster/muster/internal/output/console"
)

// Text shows the report on the console.
func (r *Report) Text(d *console.Display) {
	p := d.Palette
	colors := map[Kind]string{Fails: p.Error, Certain: p.Changed, Likely: p.Skip, Unknown: p.Skip}
	for _, task := range r.Tasks {
		d.Print("", "\n"+task.Title()+"  ("+task.Place()+")")
		for _, g := range task.Groups {
			d.Print(colors[g.Kind], "  "+g.Heading())
			for _, change := range g.Changes {
				d.Print("", "      "+change)
			}
			for line := range strings.Lines(strings.TrimRight(g.Diff, "\n")) {
				color := map[byte]string{'+': p.DiffAdd, '-': p.DiffRemove, '@': p.DiffLines}[line[0]]
				d.Print(color, "      "+strings.TrimSuffix(line, "\n"))
			}
		}
	}
	d.Print("", "\n"+r.Summary())
}

// JSON returns the report for programs.
func (r *Report) JSON() []byte {
	text, _ := json.MarshalIndent(r, "", "  ") // it holds only text and numbers
	return []byte(console.Printable(string(text)) + "\n")
}

// Markdown returns the report for a pull request. All that comes from the project or a host stands in code, where
// nothing is a link, a mention or markup.
func (r *Report) Markdown() []byte {
	var md bytes.Buffer
	fmt.Fprintf(&md, "**%s**\n", r.Summary())
	for _, task := range r.Tasks {
		var text strings.Builder
		fmt.Fprintf(&text, "# %s  (%s)\n", task.Title(), task.Place())
		for _, g := range task.Groups {
			fmt.Fprintln(&text, g.Heading())
			for _, change := range g.Changes {
				fmt.Fprintln(&text, "    "+change)
			}
			if g.Diff != "" {
				fmt.Fprintln(&text, strings.TrimRight(g.Diff, "\n"))
			}
		}
		fence := "```"
		for strings.Contains(text.String(), fence) {
			fence += fence
		}
		fmt.Fprintf(&md, "\n%sdiff\n%s%s\n", fence, console.Printable(text.String()), fence)
	}
	return md.Bytes()
}

//go:embed page.css
var style string

// Page returns the report as HTML that needs no other file, and runs no script.
func (r *Report) Page() []byte {
	var page bytes.Buffer
	put := func(format string, texts ...string) {
		escaped := make([]any, len(texts))
		for i, text := range texts {
			escaped[i] = html.EscapeString(console.Printable(text))
		}
		fmt.Fprintf(&page, format+"\n", escaped...)
	}
	put(`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`)
	put(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"><title>muster plan</title>`)
	page.WriteString("<style>" + style + "</style>")
	put(`<h1>%s</h1>`, r.Summary())
	for _, task := range r.Tasks {
		put(`<section><h2>%s <small>%s</small></h2>`, task.Title(), task.Place())
		for _, g := range task.Groups {
			put(`<div class="%s"><details><summary>%s</summary>%s</details>`, string(g.Kind), g.Heading(), strings.Join(g.Hosts, ", "))
			for _, change := range g.Changes {
				put(`<p>%s</p>`, change)
			}
			for line := range strings.Lines(strings.TrimRight(g.Diff, "\n")) {
				put(`<pre class="%s">%s</pre>`, map[byte]string{'+': "added", '-': "removed"}[line[0]], strings.TrimSuffix(line, "\n")+" ")
			}
			put(`</div>`)
		}
		put(`</section>`)
	}
	return page.Bytes()
}
