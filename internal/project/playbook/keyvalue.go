package playbook

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
)

// commandOptions are the only keys that are taken out of the text of a command.
var commandOptions = []string{
	"creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends",
}

// TakesCommand reports whether an action's free-form text is a command line, in which key=value is mostly just text.
func TakesCommand(action string) bool {
	short := action[strings.LastIndexByte(action, '.')+1:]
	return slices.Contains([]string{"command", "shell", "script", "raw", "win_command", "win_shell"}, short)
}

// KeyValues reads arguments in the short form: key=value words, and other words that end up under [FreeForm]. It
// splits before anything is evaluated, so no variable's value can add an argument. The pieces of a template stay
// templates, and all pieces have the trust and the secrecy of the whole.
func KeyValues(text any, origin *value.Origin, isCommand bool, pos diag.Pos) (*value.Dict, error) {
	source := value.Str(text)
	words, balanced := splitWords(source)
	if !balanced {
		return nil, errorf(pos, "Error loading tasks: failed at splitting arguments, either an unbalanced jinja2 block or quotes").
			WithHint("Close the quote or the braces, or give the arguments as a YAML mapping.")
	}
	args := &value.Dict{Pos: pos}
	set := func(key, piece string) {
		v, origin := pieceOf(text, origin, pos, piece, key)
		args.Put(value.Entry{Key: key, Value: v, Origin: origin})
	}
	var free strings.Builder
	afterPair := false
	for _, w := range words {
		// A pair takes its line end with it, unless that would join two commands.
		if afterPair && (w.text == "" || strings.HasSuffix(free.String(), "\n")) {
			w.before = strings.TrimPrefix(w.before, "\n")
		}
		key, val, isPair := cutPair(w.text)
		// An = in the one template that the whole text is belongs to that template.
		isPair = isPair && (w.text != strings.TrimSpace(source) || !strings.Contains(key, "{{") || strings.Contains(key, "}}"))
		switch afterPair = isPair && (!isCommand || slices.Contains(commandOptions, key)); {
		case afterPair:
			set(key, shell.Unquote(strings.TrimSpace(unescape(val))))
			free.WriteString(strings.TrimSuffix(w.before, " "))
		case isPair:
			free.WriteString(w.before + w.text)
		default:
			free.WriteString(w.before + strings.ReplaceAll(w.text, `\=`, "="))
		}
	}
	if rest := free.String(); strings.TrimSpace(rest) != "" {
		if !isCommand {
			rest = strings.TrimSpace(rest)
		} else if args.Len() > 0 {
			rest = strings.TrimLeft(rest, " \n")
		}
		set(FreeForm, rest)
	}
	return args, nil
}

// pieceOf gives a piece that was cut from a text the trust and the secrecy of the whole. Its origin covers other pieces too.
func pieceOf(whole any, origin *value.Origin, pos diag.Pos, piece string, others ...string) (any, *value.Origin) {
	own := &value.Origin{Secret: origin.IsSecret()}
	_, isTemplate := whole.(*value.Template)
	if isTemplate || origin.Wrote(value.Str(whole)) {
		own.Texts = append(others, piece)
	}
	if isTemplate && value.HasMarkup(piece) {
		return &value.Template{Text: piece, Pos: pos, Secret: own.Secret}, own
	}
	return piece, own
}

// word is a run of text with the spaces and newlines before it. The last one's text may be empty.
type word struct{ before, text string }

// splitWords divides text at the spaces and newlines that are outside quotes and Jinja's brackets. A backslash that
// stands alone joins its line to the next.
func splitWords(text string) (words []word, balanced bool) {
	joined, pending := false, ""
	for text != "" {
		rest := strings.TrimLeft(text, " \n")
		before := text[:len(text)-len(rest)]
		if joined && strings.Contains(before, "\n") {
			before, joined = strings.Replace(before, "\n", " ", 1), false
		}
		end, ok := wordEnd(rest)
		if !ok {
			return nil, false
		}
		if text = rest[end:]; rest[:end] == `\` {
			joined, pending = true, pending+strings.TrimSuffix(before, " ")
			continue
		}
		words, pending = append(words, word{pending + before, rest[:end]}), ""
	}
	return words, true
}

func wordEnd(text string) (end int, balanced bool) {
	var quote byte
	var open [3]int // of {{, {% and {#
	for ; end < len(text); end++ {
		c, pair := text[end], text[end:min(end+2, len(text))]
		if (c == ' ' || c == '\n') && quote == 0 && open == [3]int{} {
			break
		}
		if (c == '"' || c == '\'') && (end == 0 || text[end-1] != '\\') {
			switch quote {
			case 0:
				quote = c
			case c:
				quote = 0
			}
		} else if kind := slices.Index([]string{"{{", "{%", "{#"}, pair); kind >= 0 {
			open[kind]++
			end++
		} else if kind := slices.Index([]string{"}}", "%}", "#}"}, pair); kind >= 0 && open[kind] > 0 {
			open[kind]--
			end++
		}
	}
	return end, quote == 0 && open == [3]int{}
}

// cutPair divides a word at its first = that has no backslash before it.
func cutPair(w string) (key, val string, ok bool) {
	for i := 1; i < len(w); i++ {
		if w[i] == '=' && w[i-1] != '\\' {
			return strings.TrimSpace(w[:i]), w[i+1:], true
		}
	}
	return "", "", false
}

// unescape decodes the backslash escapes of a Python string literal, but for the octal ones, and leaves any other
// backslash alone.
func unescape(s string) string {
	var out strings.Builder
	for {
		at := strings.IndexByte(s, '\\')
		if at < 0 || at == len(s)-1 {
			return out.String() + s
		}
		out.WriteString(s[:at])
		r, _, rest, err := strconv.UnquoteChar(s[at:], s[at+1])
		if err != nil || '0' <= s[at+1] && s[at+1] <= '7' {
			r, rest = '\\', s[at+1:]
		}
		out.WriteRune(r)
		s = rest
	}
}
