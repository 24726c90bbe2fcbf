package template

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// ErrUntrusted refuses to evaluate text that is not the user's own, or that the user marked !unsafe.
var ErrUntrusted = errors.New("Encountered untrusted template or expression.")

// Cond evaluates a conditional: a bool, an expression that its origin shows the user to have written, or a template that
// gives one of those.
func (t *Templar) Cond(v any, origin *value.Origin, pos diag.Pos) (bool, error) {
	pos = posOf(v).Or(pos)
	result, err := t.condition(v, origin, pos)
	if IsUndefined(err) {
		err = diag.Locate(fmt.Errorf("Error while evaluating conditional: %w", err), diag.Template, pos)
	}
	truth, ok := result.(bool)
	if ok || err != nil {
		return truth, err
	}
	truth = value.Truth(result)
	return truth, t.broken(pos, "Conditional result (%s) was derived from value of type '%s' at '%s'. Conditionals must have a boolean result.",
		value.Repr(truth), jinja.TypeName(result), pos)
}

func (t *Templar) condition(v any, origin *value.Origin, pos diag.Pos) (any, error) {
	if text, isData := v.(string); isData && !origin.Wrote(text) {
		return nil, ErrUntrusted
	}
	t.Read(origin)
	text, isText := value.Text(v)
	if text = strings.TrimSpace(text); v == nil || isText && text == "" {
		return true, t.broken(pos, "Empty conditional expressions are not allowed.")
	}
	if _, isBool := v.(bool); !isText && !isBool {
		if err := t.broken(pos, "Conditional expressions must be strings."); err != nil {
			return nil, err
		}
		result, err := t.Value(v)
		return value.Truth(result), err
	} else if isBool {
		return v, nil
	}
	if isWrapped(text) {
		result, origin, err := t.Evaluate(&value.Template{Text: text, Pos: pos}, nil)
		if text, isText = result.(string); err != nil {
			return nil, err
		} else if !isText {
			t.warn.Deprecatef(pos, "Conditionals should not be surrounded by templating delimiters such as {{ }} or {%% %%}.")
			return result, nil
		}
		// Running text that came from a host would hand it the controller.
		if !origin.Wrote(text) {
			return nil, diag.Errorf(diag.Template, pos, "%w", ErrUntrusted).
				WithHint("Write the condition without {{ }}: only text from the project's own files can be an expression.")
		}
		if strings.TrimSpace(text) == "" {
			return t.condition(nil, nil, pos)
		}
	}
	result, _, err := t.run(pos, func(s *jinja.State) any { return t.expr(s, text, pos, t.engine.allowEmbedded) })
	return result, err
}

func isWrapped(text string) bool {
	return (strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{%")) &&
		(strings.HasSuffix(text, "}}") || strings.HasSuffix(text, "%}"))
}

// broken reports a conditional that is not a bool: as an error, or as a deprecation where the settings allow it.
func (t *Templar) broken(pos diag.Pos, format string, args ...any) error {
	msg := fmt.Sprintf(format, args...)
	if t.engine.allowBroken {
		t.warn.Deprecatef(pos, "%s", msg)
		return nil
	}
	return &diag.Error{Stage: diag.Template, Pos: pos, Err: errors.New(msg),
		Hint: "Use a comparison, a test or the filter bool. The setting " + string(config.AllowBrokenConditionals) + " lets this pass for now."}
}
