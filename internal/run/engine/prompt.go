package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// prompt asks a play's vars_prompt, but for the variables that the command line gives.
func (e *Engine) prompt(ctx context.Context, play *playbook.Play) (*value.Dict, error) {
	answers := &value.Dict{}
	for _, p := range play.Prompts {
		if e.Vars.Extra().Has(p.Name) {
			continue
		}
		evaluated, err := e.evaluateStatic(&play.Context, p.Options)
		if err != nil {
			return nil, diag.Locate(err, diag.Variables, p.Options.Pos)
		}
		options, _ := evaluated.(*value.Dict)
		answer, origin, err := e.answer(ctx, p.Name, options)
		if err != nil {
			return nil, diag.Locate(err, diag.Variables, p.Options.Pos)
		}
		answers.Put(value.Entry{Key: p.Name, Value: answer, Origin: origin})
	}
	return answers, nil
}

func (e *Engine) answer(ctx context.Context, name string, options *value.Dict) (any, *value.Origin, error) {
	flag := func(option string, fallback bool) bool {
		truth, given := value.Bool(options.At(option))
		return truth || !given && fallback
	}
	private, typed := flag("private", true), ""
	e.emit(&event.Prompt{Name: name, Text: question(name, options), Private: private})
	if e.Interactive {
		var err error
		if typed, err = e.askTwiceIf(ctx, flag("confirm", false), question(name, options), !private); err != nil {
			return nil, nil, err
		}
	} else {
		e.warn.Warnf(diag.Pos{}, "Not prompting as we are not in interactive mode")
	}
	var answer any = typed
	var origin *value.Origin
	switch fallback := options.At("default"); {
	case typed == "" && (fallback != nil || !e.Interactive):
		answer, origin = value.Str(fallback), options.Origin("default")
	case private:
		e.Files.Secrets.Add(typed)
		origin = value.SecretOrigin
	case !flag("unsafe", false) && !options.Has("encrypt"):
		answer = value.Trusted(typed, options.Pos)
	}
	if !options.Has("encrypt") {
		return answer, origin, nil
	}
	given := value.DictOf("text", answer, "scheme", options.At("encrypt"), "salt", options.At("salt"), "size", options.At("salt_size"))
	return e.templates.With(given.From(origin)).Expr("text | password_hash(scheme, salt=salt, salt_size=size)", options.Pos)
}

func question(name string, options *value.Dict) string {
	text := name
	if prompt := options.At("prompt"); prompt != nil {
		text = value.Str(prompt)
	}
	if fallback := options.At("default"); fallback != nil {
		text += fmt.Sprintf(" [%s]", value.Str(fallback))
	}
	return text + ": "
}

func (e *Engine) askTwiceIf(ctx context.Context, confirm bool, question string, echo bool) (string, error) {
	for {
		first, err := e.Ask(ctx, question, echo)
		if err != nil || !confirm {
			return first, err
		}
		if second, err := e.Ask(ctx, "confirm "+question, echo); err != nil || second == first {
			return first, err
		}
		e.emit(&event.Notice{Msg: "***** VALUES ENTERED DO NOT MATCH ****"})
	}
}

// Keyboard has the two ways to pause in which Ctrl-C offers to go on or to fail the task, and does not end the run.
type Keyboard interface {
	Wait(ctx context.Context, d time.Duration, begun func(interruptible bool)) error
	Interruptible(ctx context.Context, ask func() error) error
}

// console is the operator, as an action sees them.
type console struct{ engine *Engine }

func (c console) Say(text string) { c.engine.emit(&event.Notice{Msg: text}) }

func (c console) Wait(ctx context.Context, d time.Duration, begun func(interruptible bool)) error {
	if c.engine.Keyboard == nil {
		begun(false)
		return interrupt.Sleep(ctx, d)
	}
	return c.engine.Keyboard.Wait(ctx, d, begun)
}

func (c console) Ask(ctx context.Context, prompt string, echo bool) (answer string, err error) {
	if !c.engine.Interactive {
		return "", action.ErrNoTerminal
	}
	if c.engine.Keyboard == nil {
		return c.engine.Ask(ctx, prompt, echo)
	}
	err = c.engine.Keyboard.Interruptible(ctx, func() (err error) {
		answer, err = c.engine.Ask(ctx, prompt, echo)
		return err
	})
	return answer, err
}
